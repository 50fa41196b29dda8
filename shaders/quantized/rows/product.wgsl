// A few rows by weights of shape [outputs, inputs], where the speed is that of reading the weights. A team of threads
// shares four of a row's outputs, and its members take neighbouring groups of 32 inputs.

// The sums, those of the gate if there is one, and the squares of the inputs if they are normalised.
alias Partial = mat3x4f;

fn nothing() -> Partial { return Partial(); }
fn combine(a: Partial, b: Partial) -> Partial { return a + b; }

fn inputs(row: i32, quad: i32) -> mat4x4f {
  return mat4x4f(
    x(8 * row * params.groups + quad + $lane) * gain(quad + $lane),
  );
}

fn squares_of(row: i32, member: i32) -> vec4f {
  var squares = vec4f();
  for (var quad = member; IS_NORMED && quad < 8 * params.groups; quad += TEAM) {
    let values = x(8 * row * params.groups + quad);
    squares += values * values;
  }
  return squares;
}

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let thread = thread_index(id);
  let member = thread % TEAM;
  let row = thread / TEAM % params.rows;
  let column = thread / TEAM / params.rows * 4;
  var own = Partial(vec4f(), vec4f(), squares_of(row, member));
  own[i32(IS_GATED && $weight == 0)] += w$weight_sums(row, column, member);
  let all = across_team(own, i32(id.local));
  if (member > 0) { return; }

  var sums = all[0];
  if (IS_NORMED) {
    let inverse = inverseSqrt(dot(all[2], vec4f(1.0)) / f32(32 * params.groups) + params.epsilon);
    sums *= inverse;
    if (IS_GATED) { sums[$lane] *= silu(all[1][$lane] * inverse); }
  }
  for (var lane = 0; lane < min(4, params.columns - column); lane += WIDTH) {
    emit(row * params.columns + column + lane, lanes_from(sums, lane));
  }
}
