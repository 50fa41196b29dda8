// One thread for each element of a tiny product. It compiles in a tenth of the time that a tile takes.

fn run(index: i32) {
  let batch = index / params.batch_stride % params.batches;
  let row = a_outer(batch, index / params.row_stride % params.rows);
  let column = b_outer(batch, index % params.columns);
  var sum = 0.0;
  for (var k = 0; k < params.depth; k++) {
    sum += a_element(row + a_inner(k)) * b_element(column + b_inner(k));
  }
  emit(index, sum);
}
