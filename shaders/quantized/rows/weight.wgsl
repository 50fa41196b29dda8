// A thread's share of four columns of the product with `$w`. It is zero if they belong to another weight.

fn $w_sums(row: i32, column: i32, member: i32) -> vec4f {
  let own = column - params.$w_first_column;
  // An empty loop, because a software adapter runs both sides of an `if`.
  let groups = select(0, params.groups, own >= 0 && own < params.$w_columns);
  var sums = vec4f();
  for (var group = member; group < groups; group += TEAM) {
    let low = inputs(row, 8 * group);
    let high = inputs(row, 8 * group + 4);
    for (var lane = 0; lane < 4; lane++) {
      sums[lane] += $w_dot(min(own + lane, params.$w_columns - 1) * groups + group, low, high);
    }
  }
  return sums;
}
