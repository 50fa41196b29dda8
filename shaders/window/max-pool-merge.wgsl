// Each window's largest value and where it was, from those of its parts.

fn run(index: i32) {
  var best = Best(parts[slot_of(index)], part_winners[slot_of(index)]);
  for (var part = 1; part < params.parts; part++) {
    let slot = slot_of(part * params.part_stride + index);
    best = better(best, parts[slot], part_winners[slot]);
  }
  output[slot_of(index)] = best.value;
  winners[slot_of(index)] = best.at;
}
