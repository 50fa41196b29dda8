// The moments of a thread's own `vec4`s. Without CENTERED, the mean is taken to be zero.

fn fold_own(row: Row) -> Partial {
  var partial = nothing();
  for (var index = row.first_quad; index < row.end; index += 4 * TEAM) {
    let wanted = in_row(row, index);
    let values = select(vec4f(), source(index), wanted);
    let count = total(vec4f(wanted));
    var mean = 0.0;
    if (CENTERED && WIDTH == 4) { mean = total(values) * 0.25; }
    if (CENTERED && WIDTH == 1) { mean = divide(total(values), count); }
    let distances = select(vec4f(), values - mean, wanted);
    let shrunken = distances * SHRINK;
    partial = combine(partial, Partial(count, mean, dot(distances, distances), dot(shrunken, shrunken)));
  }
  return partial;
}
