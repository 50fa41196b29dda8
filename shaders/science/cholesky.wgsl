// Turns the upper triangle of a matrix into U, where the matrix is UᵀU. A pivot that is not above zero leaves a NaN.

fn work(matrix: i32, member: i32) {
  let n = params.length;
  let first = matrix * n * n;
  for (var j = 0; j < n; j++) {
    let own = first + j * n;
    let pivot = rows[own + j];
    let root = select(not_a_number(), sqrt(pivot), pivot > 0.0);
    meet();
    for (var i = j + member; i < n; i += TEAM) { rows[own + i] = select(rows[own + i] / root, root, i == j); }
    meet();
    for (var i = j + 1 + member; i < n; i += TEAM) {
      let value = rows[own + i];
      for (var r = j + 1; r <= i; r++) { rows[first + r * n + i] -= rows[own + r] * value; }
    }
    meet();
  }
}
