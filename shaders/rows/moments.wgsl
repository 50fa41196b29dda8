// Adds a `vec4` to the moments. Without CENTERED, the mean is taken to be zero.

fn fold_quad(before: Partial, quad: vec4f, wanted: vec4<bool>) -> Partial {
  let values = select(vec4f(), quad, wanted);
  let count = total(vec4f(wanted));
  var mean = 0.0;
  if (CENTERED && WIDTH == 4) { mean = total(values) * 0.25; }
  if (CENTERED && WIDTH == 1) { mean = divide(total(values), count); }
  let distances = select(vec4f(), values - mean, wanted);
  let shrunken = distances * SHRINK;
  return combine(before, Partial(count, mean, dot(distances, distances), dot(shrunken, shrunken)));
}
