// One round of a sweep of one-sided Jacobi: the rows pair up as the players of a tournament do, and each pair is turned until
// it is orthogonal. A row's extra keeps the largest cosine that it has had with another. A thread loads WIDTH values at a time.

fn work(team: i32, member: i32) {
  let m = params.length / WIDTH;
  let pairs = (params.count + 1) / 2;
  let matrix = team / pairs;
  let pair = team % pairs;
  let others = 2 * pairs - 1;
  let p = (params.round + pair) % others;
  let q = select((params.round + others - pair) % others, others, pair == 0);
  // With an odd count, one row sits out.
  let end = select(m, 0, q >= params.count);
  let first = (matrix * params.count + min(p, q)) * m;
  let second = (matrix * params.count + max(p, q)) * m;

  var sums = Partial();
  for (var i = member; i < end; i += TEAM) {
    let x = rows[first + i];
    let y = rows[second + i];
    sums += vec3f(inner(x, x), inner(y, y), inner(x, y));
  }
  sums = joined(sums, member);
  if (!(min(sums.x, sums.y) > 1e-30) || !is_finite(sums.z)) { return; }
  let cosine = abs(sums.z) * inverseSqrt(sums.x) * inverseSqrt(sums.y);
  if (cosine < 0x1p-25f) { return; }
  if (member == 0) { extras[matrix * params.length + p] = max(extras[matrix * params.length + p], cosine); }

  let zeta = (sums.y - sums.x) / (2.0 * sums.z);
  let tangent = select(1.0, -1.0, zeta < 0.0) / (abs(zeta) + select(sqrt(1.0 + zeta * zeta), abs(zeta), abs(zeta) > 1e9));
  let secant = sqrt(1.0 + tangent * tangent);
  let sine = tangent / secant;
  // A small turn as a small change keeps the rows' lengths better than a cosine that rounds to 1.
  let half = tangent / (1.0 + secant);
  for (var i = member; i < end; i += TEAM) {
    let x = rows[first + i];
    let y = rows[second + i];
    rows[first + i] = x - sine * (y + half * x);
    rows[second + i] = y + sine * (x - half * y);
  }
}
