// output[batch, outer, i, inner] = source[batch, outer, indices[batch, i], inner]

fn run(index: i32) {
  let slice = index / params.inner;
  let outer = slice / params.count;
  let at = outer / params.outer * params.count + slice % params.count;
  let wanted = indices[at];
  let row = clamp(wanted, 0, params.length - 1);
  if (row != wanted) { report_failure(wanted); }
  if (index % params.inner == 0 && outer % params.outer == 0) { checked[at] = row; }
  copy(index, (outer * params.length + row) * params.inner + index % params.inner);
}
