// Combines the partial results of a whole workgroup with one barrier. WGSL does not say which threads make up
// a subgroup, so every subgroup folds all the partial results, and then its lanes trade with each other.

var<workgroup> partials: array<Partial, THREADS>;

fn across_team(partial: Partial, local: i32) -> Partial {
  partials[local] = partial;
  workgroupBarrier();
  let lanes = subgroupAdd(1);
  var folded = nothing();
  for (var i = subgroupExclusiveAdd(1); i < THREADS; i += lanes) {
    folded = combine(folded, partials[i]);
  }
  for (var mask = 1; mask < lanes; mask *= 2) {
    folded = combine(folded, subgroupShuffleXor(folded, u32(mask)));
  }
  return subgroupBroadcastFirst(folded);
}
