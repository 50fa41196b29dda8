// The largest value so far, and where it was. The first of equal values wins, and a NaN spreads.

struct Best { value: Floats, at: Ints }

fn better(best: Best, value: Floats, at: Ints) -> Best {
  let wins = (value > best.value) | ((bitcast<Ints>(value) & Ints(0x7fffffff)) > Ints(0x7f800000));
  return Best(select(best.value, value, wins), select(best.at, at, wins));
}
