// (count, mean, sum of squared distances from the mean, the same sum of distances times SHRINK). Merging these
// (Chan et al., 1979) loses no digits to a row that lies far from zero, as a plain sum of squares would.
alias Partial = vec4f;

// The square of a distance past 1e19 overflows, and its shrunken square does not.
const SHRINK = 0x1p-80f;

fn nothing() -> Partial { return Partial(); }

fn combine(a: Partial, b: Partial) -> Partial {
  let share = select(b.x / max(a.x + b.x, 1.0), 1.0, a.x == 0.0);
  let gap = b.y - a.y;
  let gaps = vec2f(gap, gap * SHRINK);
  return Partial(a.x + b.x, a.y + gap * share, a.zw + b.zw + (gaps * a.x) * (gaps * share));
}
