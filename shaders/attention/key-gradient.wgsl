// The gradients of ROWS keys and their values, in one pass over the queries of every head that shares them.

fn run(index: i32) {
  let blocks = (params.keys + ROWS - 1) / ROWS;
  let key_head = index / blocks;
  let key_$r = min(index % blocks * ROWS + $r, params.keys - 1);
  let at_$r = key_head * params.keys + key_$r;
  let k_$r_$d = k(at_$r * DEPTH + $d);
  let v_$r_$e = v(at_$r * VALUE_DEPTH + $e);
  var key_gradient_$r_$d = vec4f();
  var value_gradient_$r_$e = vec4f();
  let valid = described[(key_head * params.group + 1) * params.queries - 1].end;
  let end = query_end(key_0 + ROWS - 1, valid);

  for (var head = key_head * params.group; head < (key_head + 1) * params.group; head++) {
    // An earlier query never sees more keys than a later one.
    for (var query = end - 1; query >= 0; query--) {
      let row = head * params.queries + query;
      let about = described[row];
      if (about.end <= key_0) { break; }
      let q_$d = q(row * DEPTH + $d);
      let dy_$e = dy(row * VALUE_DEPTH + $e);
      var products_$r = vec4f();
      products_$r += q_$d * k_$r_$d;
      var slopes_$r = vec4f();
      slopes_$r += dy_$e * v_$r_$e;
      let weight_$r = weight_of(score_of(dot(products_$r, vec4f(1.0)), head, query, key_$r, about.end), about);
      let d_score_$r = select(0.0, weight_$r * (dot(slopes_$r, vec4f(1.0)) - about.mean_slope), key_$r < about.end);
      key_gradient_$r_$d += d_score_$r * q_$d;
      value_gradient_$r_$e += weight_$r * dy_$e;
    }
  }
  dk[at_$r * DEPTH + $d] = key_gradient_$r_$d * params.scale;
  dv[at_$r * VALUE_DEPTH + $e] = value_gradient_$r_$e;
}
