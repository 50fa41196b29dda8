// What the attention kernels share. They compute each score where it is used, and never store one.
// A head counts across the batch. A row of q, k, v or the result is DEPTH or VALUE_DEPTH `vec4`s.

// The first key of the head that a query head shares with the rest of its group.
fn first_key_row(head: i32) -> i32 { return head / params.group * params.keys; }

// One past the last key that a query may see, of the `valid` ones. A causal mask aligns with the last of those.
fn key_end(query: i32, valid: i32) -> i32 {
  return select(valid, valid - (params.queries - 1 - query), params.causal == 1);
}

// The first key that a query with this end may see.
fn key_start(end: i32) -> i32 { return max(end - params.window, 0); }

// One past the last query that sees a key or any before it.
fn query_end(key: i32, valid: i32) -> i32 {
  return min(params.queries, params.queries + key + params.window - valid);
}

fn score_of(product: f32, head: i32, query: i32, key: i32, end: i32) -> f32 {
  let at = head / params.batch_heads * params.mask_batch + head % params.batch_heads * params.mask_head +
    query * params.mask_query + key * params.mask_key;
  return select(-infinity(), masked(product * params.scale, at), key < end && key >= end - params.window);
}

// What the backward pass needs of one query. Its weights are exp(score - largest) * inverse_sum; as one
// logarithm, the sum would be lost beside a huge additive mask.
struct Query { largest: f32, inverse_sum: f32, mean_slope: f32, end: i32 }

fn weight_of(score: f32, query: Query) -> f32 { return decay(vec4f(score - query.largest)).x * query.inverse_sum; }
