// The first pass over long rows: folds each part by itself. reduce/parts.wgsl then combines those of each row.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let row = row_of(id);
  let partial = across_team(fold_from(nothing(), row, row.first_quad), i32(id.local));
  let thread = thread_index(id);
  if (row.end > 0 && thread % TEAM == 0) { parts[thread / TEAM] = partial; }
}
