// Each window's largest value and where it was. The first of equal values wins, and a NaN spreads.

fn run(index: i32) {
  let element = element_at(index, output_size());
  let origin = window_origin(element.pixel);
  let taps = taps_inside(origin);
  var best = Floats(-infinity());
  var best_at = Ints(index_at(element, clamp(origin + taps.first * dilations(), vec2i(), input_size() - 1), input_size()));
  for (var y = taps.first.x; y < taps.end.x; y++) {
    for (var x = taps.first.y; x < taps.end.y; x++) {
      let at = index_at(element, origin + vec2i(y, x) * dilations(), input_size());
      let value = source[slot_of(at)];
      let wins = (value > best) | ((bitcast<Ints>(value) & Ints(0x7fffffff)) > Ints(0x7f800000));
      best = select(best, value, wins);
      best_at = select(best_at, Ints(at), wins);
    }
  }
  output[slot_of(index)] = best;
  winners[slot_of(index)] = best_at + LANES;
}
