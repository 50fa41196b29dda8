// Calls `run(index)` for every WIDTH-th index below `params.size`, unless `cancelled()`.
// Starting a thread is dear on a software adapter, so there each thread takes a longer RUN.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let first = thread_index(id) * (RUN * WIDTH);
  let end = min(first + RUN * WIDTH, params.size);
  if (first >= end || cancelled()) { return; }
  for (var index = first; index < end; index += WIDTH) {
    run(index);
  }
}
