// The gradient of ROWS queries, in one pass over the keys.

fn run(index: i32) {
  let blocks = (params.queries + ROWS - 1) / ROWS;
  let head = index / blocks;
  let query_$r = min(index % blocks * ROWS + $r, params.queries - 1);
  let at_$r = head * params.queries + query_$r;
  let about_$r = described[at_$r];
  let q_$r_$d = q(at_$r * DEPTH + $d);
  let dy_$r_$e = dy(at_$r * VALUE_DEPTH + $e);
  var gradient_$r_$d = vec4f();

  var end = 0;
  end = max(end, about_$r.end);
  for (var key = key_start(about_0.end); key < end; key++) {
    let row = first_key_row(head) + key;
    let k_$d = k(row * DEPTH + $d);
    let v_$e = v(row * VALUE_DEPTH + $e);
    var products_$r = vec4f();
    products_$r += q_$r_$d * k_$d;
    var slopes_$r = vec4f();
    slopes_$r += dy_$r_$e * v_$e;
    let weight_$r = weight_of(score_of(dot(products_$r, vec4f(1.0)), head, query_$r, key, about_$r.end), about_$r);
    let d_score_$r = weight_$r * (dot(slopes_$r, vec4f(1.0)) - about_$r.mean_slope);
    gradient_$r_$d += d_score_$r * k_$d;
  }
  dq[at_$r * DEPTH + $d] = gradient_$r_$d * params.scale;
}
