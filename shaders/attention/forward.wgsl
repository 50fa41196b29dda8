// For software adapters. A thread keeps ROWS queries in registers, so that it loads each key once for all of them.
// It makes one pass over the keys, with a running softmax (Milakov and Gimelshein, 2018). With few queries, the keys are
// cut into parts, which merge.wgsl joins. A query that sees no key gives zeros.

fn run(index: i32) {
  let blocks = (params.queries + ROWS - 1) / ROWS;
  let part = index / blocks % params.parts;
  let head = index / blocks / params.parts;
  let valid = valid_keys(head / params.batch_heads);
  let query_$r = min(index % blocks * ROWS + $r, params.queries - 1);
  let end_$r = key_end(query_$r, valid);
  let q_$r_$d = q((head * params.queries + query_$r) * DEPTH + $d);
  var largest_$r = LOWEST_FINITE;
  var sum_$r = 0.0;
  var result_$r_$e = vec4f();

  var end = 0;
  end = max(end, min(end_$r, (part + 1) * params.part_length));
  for (var key = max(part * params.part_length, key_start(end_0)); key < end; key++) {
    let row = first_key_row(head) + key;
    let k_$d = k(row * DEPTH + $d);
    let v_$e = v(row * VALUE_DEPTH + $e);
    var products_$r = vec4f();
    products_$r += q_$r_$d * k_$d;
    let contest_$r = vec2f(largest_$r, score_of(dot(products_$r, vec4f(1.0)), head, query_$r, key, end_$r));
    largest_$r = max(contest_$r.x, contest_$r.y);
    let weights_$r = decay(contest_$r.xyxy - largest_$r);
    sum_$r = sum_$r * weights_$r.x + weights_$r.y;
    result_$r_$e = result_$r_$e * weights_$r.x + v_$e * weights_$r.y;
  }

  let at_$r = (head * params.queries + query_$r) * params.parts + part;
  output[at_$r * VALUE_DEPTH + $e] = result_$r_$e / max(sum_$r, 1.0);
  sums[at_$r] = vec2f(largest_$r, sum_$r);
}
