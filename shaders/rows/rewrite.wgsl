// Folds a row, and then rewrites it. A kernel provides `summarize(row, fold)`, which gives a vec4f that the whole row needs,
// and `rewritten(row, summary, index, values)`. A thread keeps its first KEPT `vec4`s in registers, and reads any others twice.

fn write_in_row(row: Row, summary: vec4f, index: i32, given: vec4f) {
  let values = rewritten(row, summary, index, given);
  if (WIDTH == 4) {
    store(index >> 2u, lanes_from(values, 0));
  } else {
    let wanted = in_row(row, index);
    if (wanted[$lane]) { store(index + $lane, lanes_from(values, $lane)); }
  }
}

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let index_$kept = row.first_quad + 4 * TEAM * $kept;
  let values_$kept = source(select(row.start, index_$kept, index_$kept < row.end) >> 2u);
  let rest = row.first_quad + 4 * TEAM * KEPT;

  var partial = nothing();
  if (index_$kept < row.end) { partial = fold_quad(partial, values_$kept, in_row(row, index_$kept)); }
  if (!IN_PARTS) { partial = across_team(fold_from(partial, row, rest), i32(id.local)); }
  let summary = summarize(row, whole_fold(row, partial));

  if (index_$kept < row.end) { write_in_row(row, summary, index_$kept, values_$kept); }
  for (var index = rest; index < row.end; index += 4 * TEAM) {
    write_in_row(row, summary, index, source(index >> 2u));
  }
}
