// The first step of the backward pass. `mean_slope` is FlashAttention's D: the dot product of a query's output and its
// gradient.

fn run(index: i32) {
  var products = vec4f();
  for (var at = index * VALUE_DEPTH; at < (index + 1) * VALUE_DEPTH; at++) { products += result(at) * dy(at); }
  let end = key_end(index % params.queries, valid_keys(index / params.queries / params.batch_heads));
  described[index] = Query(sums[index].x, 1.0 / max(sums[index].y, 1.0), dot(products, vec4f(1.0)), end);
}
