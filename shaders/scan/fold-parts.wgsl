fn run(index: i32) {
  let part = part_at(index);
  var total = load(part.start);
  for (var i = 1; i < part.count; i++) {
    total = combine(total, load(part.start + i * part.step));
  }
  totals[index] = total;
}
