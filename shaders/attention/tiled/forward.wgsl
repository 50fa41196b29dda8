// A workgroup takes ROWS queries through the keys a tile at a time, with a running softmax, as FlashAttention does.
// It stops at the last key that any of them sees. With few queries, the keys are cut into parts, which merge.wgsl joins.

fn column_of_scores(products: vec4f, column: i32, valid: i32) -> vec4f {
  return vec4f(
    score_between(products[$lane], own_row($lane), column, valid),
  );
}

// Gives each thread the values of all those across from it.
fn trade(values: vec4f) {
  workgroupBarrier();
  weights[thread] = values;
  workgroupBarrier();
}

fn traded(i: i32) -> vec4f { return weights[thread / ACROSS * ACROSS + i]; }

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let blocks = (query_count() + ROWS - 1) / ROWS;
  let index = group_index(group);
  let part = index / blocks % params.parts;
  let head = index / blocks / params.parts;
  // Under a causal mask the last queries take longest, so they start first.
  let first = (blocks - 1 - index % blocks) * ROWS;
  let valid = valid_keys(head * GROUP / params.batch_heads);
  let end = min(key_end(min((first + ROWS - 1) / GROUP, params.queries - 1), valid), (part + 1) * params.part_length);
  thread = i32(local);
  key_head = head;
  first_query = first;
  key_limit = end;

  var largest = vec4f(LOWEST_FINITE);
  var sum = vec4f();
  for (var key = max(part * params.part_length, key_start(key_end(first / GROUP, valid))); key < end; key += COLUMNS) {
    first_key = key;
    var tile = products();
    tile[$lane] = column_of_scores(tile[$lane], own_column($lane), valid);
    trade(max(max(tile[0], tile[1]), max(tile[2], tile[3])));
    let before = largest;
    for (var i = 0; i < ACROSS; i++) { largest = max(largest, traded(i)); }
    let shrinking = decay(before - largest);
    tile[$lane] = decay(tile[$lane] - largest);
    sum = sum * shrinking + tile * vec4f(1.0);
    share(tile);
    scale_output(shrinking);
    add_to_output();
  }

  trade(sum);
  sum = vec4f();
  for (var i = 0; i < ACROSS; i++) { sum += traded(i); }
  scale_output(1.0 / max(sum, vec4f(1.0)));
  let indices = vec4i(
    select(-1, query_index(own_row($lane)) * params.parts + part, has_query(own_row($lane))),
  );
  write_output(indices);
  if (indices[$lane] >= 0 && thread % ACROSS == 0) { sums[indices[$lane]] = vec2f(largest[$lane], sum[$lane]); }
}
