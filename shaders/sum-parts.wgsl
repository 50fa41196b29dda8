// Adds up the results of a sum that was split into parts, always in the same order.

// A float sum keeps more digits when it is added up in blocks.
const PARTS_IN_BLOCK = 128;

fn sum_of_parts(index: i32) -> Floats {
  var sum = Floats();
  for (var first = 0; first < params.parts; first += PARTS_IN_BLOCK) {
    var block = Floats();
    for (var part = first; part < min(first + PARTS_IN_BLOCK, params.parts); part++) {
      block += parts[slot_of(part * params.part_stride + index)];
    }
    sum += block;
  }
  return sum;
}
