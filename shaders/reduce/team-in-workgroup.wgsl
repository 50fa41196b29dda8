// Combines the partial results of each team in a tree, in workgroup memory.

var<workgroup> partials: array<Partial, THREADS>;

fn across_team(partial: Partial, local: i32) -> Partial {
  let member = local % TEAM;
  partials[local] = partial;
  for (var reach = TEAM / 2; reach > 0; reach /= 2) {
    workgroupBarrier();
    if (member < reach) { partials[local] = combine(partials[local], partials[local + reach]); }
  }
  workgroupBarrier();
  return partials[local - member];
}
