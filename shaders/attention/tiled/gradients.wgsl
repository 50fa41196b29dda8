// What both tiled passes of the gradient share. They compute each tile of scores again.

fn dy_row(row: i32, quad: i32) -> vec4f { return dy(query_index(row) * VALUE_DEPTH + quad); }

// The last query of a head sees every valid key.
fn valid_keys_of(head: i32) -> i32 { return described[(head * GROUP + 1) * params.queries - 1].end; }

// A key's weight for a query, and the gradient of its score. `slope` is the dot product of dy and the key's value.
fn weight_and_gradient(product: f32, slope: f32, query_row: i32, key_row: i32, valid: i32) -> vec2f {
  let about = described[query_index(query_row)];
  let weight = weight_of(score_between(product, query_row, key_row, valid), about);
  return select(vec2f(), vec2f(weight, weight * (slope - about.mean_slope)), has_query(query_row) && first_key + key_row < about.end);
}
