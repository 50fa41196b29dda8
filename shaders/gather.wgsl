// output[batch, outer, i, inner] = source[batch, outer, indices[batch, i], inner]

fn run(index: i32) {
  let slice = index / params.inner;
  let outer = slice / params.count;
  let at = outer / params.outer * params.count + slice % params.count;
  let wanted = indices[at];
  let row = clamp(wanted, 0, params.length - 1);
  if (row != wanted) { report_failure(wanted); }
  if (index % params.inner == 0 && outer % params.outer == 0) { checked[at] = row; }
  // A source that lies in several buffers has a dispatch for the rows of each.
  let own = row - params.first_row;
  if (own < 0 || own >= params.rows) { return; }
  copy(index, params.offset + (outer * params.length + own) * params.inner + index % params.inner);
}
