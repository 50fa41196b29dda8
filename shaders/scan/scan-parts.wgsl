fn run(index: i32) {
  let part = part_at(index);
  var running = load(part.start);
  if (!part.is_first) { running = combine(carry(index - params.inner), running); }
  store(part.start, running);
  for (var i = 1; i < part.count; i++) {
    let at = part.start + i * part.step;
    running = combine(running, load(at));
    store(at, running);
  }
}
