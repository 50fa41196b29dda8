// Gaussian elimination with partial pivoting. Each row here is a column of the matrix, and the extras are its permutation.

// A magnitude and its place. A tie goes to the earlier place.
alias Partial = vec2f;
fn nothing() -> Partial { return vec2f(-1.0, 0.0); }
fn combine(a: Partial, b: Partial) -> Partial { return select(a, b, b.x > a.x || (b.x == a.x && b.y < a.y)); }

fn work(matrix: i32, member: i32) {
  let m = params.length;
  let first = matrix * params.count * m;
  for (var j = 0; j < params.count; j++) {
    let own = first + j * m;
    var best = nothing();
    for (var i = j + member; i < m; i += TEAM) { best = combine(best, vec2f(abs(rows[own + i]), f32(i))); }
    let chosen = clamp(i32(joined(best, member).y), j, m - 1);
    for (var r = member; r < params.count; r += TEAM) {
      let row = first + r * m;
      let held = rows[row + j];
      rows[row + j] = rows[row + chosen];
      rows[row + chosen] = held;
    }
    if (member == 0) {
      let held = extras[matrix * m + j];
      extras[matrix * m + j] = extras[matrix * m + chosen];
      extras[matrix * m + chosen] = held;
    }
    meet();
    let pivot = rows[own + j];
    for (var i = j + 1 + member; i < m; i += TEAM) {
      // An exact quotient lets a row that is a multiple of another cancel to zero.
      let factor = divide(rows[own + i], select(pivot, 1.0, pivot == 0.0));
      rows[own + i] = factor;
      for (var r = j + 1; r < params.count; r++) { rows[first + r * m + i] -= rows[first + r * m + j] * factor; }
    }
    meet();
  }
}
