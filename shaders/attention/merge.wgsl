// Joins the results for the parts of the keys, each weighted by its share of the softmax.

fn run(index: i32) {
  let query = index / params.value_depth;
  let first = query * params.parts;
  var largest = LOWEST_FINITE;
  for (var at = first; at < first + params.parts; at++) { largest = max(largest, part_sums[at].x); }
  var sum = 0.0;
  var result = vec4f();
  for (var at = first; at < first + params.parts; at++) {
    let share = part_sums[at].y * decay(vec4f(part_sums[at].x - largest)).x;
    sum += share;
    result += share * parts[at * params.value_depth + index % params.value_depth];
  }
  output[index] = result / max(sum, 1.0);
  if (index % params.value_depth == 0) { sums[query] = vec2f(largest, sum); }
}
