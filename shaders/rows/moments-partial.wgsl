// (count, mean, sum of squared distances from the mean). Merging these (Chan et al., 1979) loses no digits
// to a row that lies far from zero, as a plain sum of squares would.
alias Partial = vec3f;

fn nothing() -> Partial { return Partial(); }

fn combine(a: Partial, b: Partial) -> Partial {
  let share = select(b.x / max(a.x + b.x, 1.0), 1.0, a.x == 0.0);
  let gap = b.y - a.y;
  return Partial(a.x + b.x, a.y + gap * share, a.z + b.z + (gap * a.x) * (gap * share));
}
