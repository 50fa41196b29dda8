// Layer normalisation, or without CENTERED, RMS normalisation. It also writes each row's mean and 1 / deviation.

// (count, mean, sum of squared distances from the mean). Merging these (Chan et al., 1979) loses no digits
// to a row that lies far from zero, as a plain sum of squares would.
alias Partial = vec3f;

fn nothing() -> Partial { return Partial(); }

fn combine(a: Partial, b: Partial) -> Partial {
  let share = b.x / max(a.x + b.x, 1.0);
  let gap = b.y - a.y;
  return Partial(a.x + b.x, a.y + gap * share, a.z + b.z + (gap * a.x) * (gap * share));
}

fn row_moments(row: Row, local: i32) -> Partial {
  var partial = nothing();
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let wanted = in_row(row, index);
    let values = select(vec4f(), source[index >> 2u], wanted);
    let count = total(vec4f(wanted));
    let mean = select(0.0, total(values) / count, CENTERED);
    let distances = select(vec4f(), values - mean, wanted);
    partial = combine(partial, Partial(count, mean, dot(distances, distances)));
  }
  return across_team(partial, local);
}

// Four consecutive values of eight, from `first` on.
fn between(low: vec4f, high: vec4f, first: i32) -> vec4f {
  let even = select(low, vec4f(low.zw, high.xy), first >= 2);
  return select(even, vec4f(even.yzw, select(high.x, high.z, first >= 2)), (first & 1) == 1);
}

// Where the length is odd, a row's quads straddle those of the gain and the offset.
fn weights_at(quad: i32) -> mat2x4f {
  let at = clamp(quad, 0, (params.length - 1) >> 2u);
  return mat2x4f(gain[at], offset_at(at));
}

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let moments = row_moments(row, i32(id.local));
  let inverse = safe_rsqrt(moments.z / f32(params.length) + params.epsilon);
  if (row.is_leader) {
    means[row.index] = moments.y;
    inverses[row.index] = inverse;
  }

  var high = weights_at((row.first_quad - row.start) >> 2u);
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let column = index - row.start;
    var weights = high;
    if (WIDTH == 4 || TEAM > 1) { weights = weights_at(column >> 2u); }
    if (WIDTH == 1) {
      high = weights_at((column >> 2u) + 1);
      weights = mat2x4f(between(weights[0], high[0], column & 3), between(weights[1], high[1], column & 3));
    }
    write_in_row(row, index, (source[index >> 2u] - moments.y) * inverse * weights[0] + weights[1]);
  }
}
