// A team of threads factors one matrix, or turns one pair of its rows. A team is a whole workgroup, or a single thread.

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  if (is_spare(id)) { return; }
  work(thread_index(id) / TEAM, i32(id.local) % TEAM);
}

fn joined(partial: Partial, member: i32) -> Partial {
  let whole = across_team(partial, member);
  meet();
  return whole;
}
