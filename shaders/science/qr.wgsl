// Householder reflections, as LAPACK stores them. Each row here is a column of the matrix, and its extra is its `tau`.
// A member touches only every TEAM-th place, so the members share nothing but their sums.

fn work(matrix: i32, member: i32) {
  let m = params.length;
  let first = matrix * params.count * m;
  for (var j = 0; j < params.count; j++) {
    let own = first + j * m;
    let start = j + (member + TEAM - j % TEAM) % TEAM;
    var sums = Partial();
    for (var i = start; i < m; i += TEAM) {
      let value = rows[own + i];
      sums += select(vec3f(0.0, value * value, 0.0), vec3f(value, 0.0, 0.0), i == j);
    }
    sums = joined(sums, member);
    let head = sums.x;
    let reflects = is_nan(sums.y) || sums.y > 1e-30;
    let beta = select(head, sqrt(head * head + sums.y) * select(-1.0, 1.0, head < 0.0), reflects);
    let tau = select(0.0, (beta - head) / beta, reflects);
    let scale = select(0.0, 1.0 / (head - beta), reflects);
    for (var i = start; i < m; i += TEAM) { rows[own + i] = select(rows[own + i] * scale, 1.0, i == j); }
    for (var r = j + 1; r < params.count; r++) {
      let row = first + r * m;
      var sum = 0.0;
      for (var i = start; i < m; i += TEAM) { sum += rows[own + i] * rows[row + i]; }
      let amount = tau * joined(vec3f(sum), member).x;
      for (var i = start; i < m; i += TEAM) { rows[row + i] -= amount * rows[own + i]; }
    }
    if (start == j) {
      rows[own + j] = beta;
      extras[matrix * m + j] = tau;
    }
  }
}
