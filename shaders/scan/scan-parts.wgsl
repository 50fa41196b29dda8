// A sum runs within its part, and takes the carry only as it is stored: a large carry would swallow small values.
// A product starts from its carry, so that a zero there keeps the rest from overflowing.

fn with_carry(before: Partial, running: Partial) -> Partial {
  if (IS_SUM) { return combine(before, running); }
  return running;
}

fn run(index: i32) {
  let part = part_at(index);
  var before = Partial();
  if (!part.is_first) { before = carry(index - params.inner); }
  var running = load(part.start);
  if (!IS_SUM && !part.is_first) { running = combine(before, running); }
  store(part.start, with_carry(before, running));
  for (var i = 1; i < part.count; i++) {
    let at = part.start + i * part.step;
    running = combine(running, load(at));
    store(at, with_carry(before, running));
  }
}
