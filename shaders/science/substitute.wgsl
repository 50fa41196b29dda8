// Forward substitution with a lower triangular matrix. A thread solves for one column.

fn run(index: i32) {
  let n = params.length;
  let matrix = index / params.columns;
  let column = matrix * n * params.columns + index % params.columns;
  for (var i = 0; i < n; i++) {
    let row = (matrix * n + i) * n;
    var rest = b[column + i * params.columns];
    for (var k = 0; k < i; k++) { rest -= a[row + k] * x[column + k * params.columns]; }
    x[column + i * params.columns] = rest / a[row + i];
  }
}
