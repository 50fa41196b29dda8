// The gradients of ROWS keys and their values, in one pass over the queries that see them, of every head that shares them.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let blocks = (params.keys + ROWS - 1) / ROWS;
  let head = group_index(group) / blocks;
  let first = group_index(group) % blocks * ROWS;
  let valid = valid_keys_of(head);
  let first_seeing = select(0, max(first - (valid - params.queries), 0), params.causal == 1);
  thread = i32(local);
  key_head = head;
  first_key = first;
  key_limit = valid;

  for (var query = first_seeing * GROUP; first < valid && query < query_end(first + ROWS - 1, valid) * GROUP; query += COLUMNS) {
    first_query = query;
    var tile = products();
    var gradients = slopes();
    let both_$column_$lane = weight_and_gradient(tile[$column][$lane], gradients[$column][$lane], own_column($column), own_row($lane), valid);
    tile[$column][$lane] = both_$column_$lane.x;
    gradients[$column][$lane] = both_$column_$lane.y;
    share(tile);
    add_to_dv();
    share(gradients);
    add_to_dk();
  }
  scale_dk(vec4f(params.scale));
  let indices = vec4i(
    select(-1, key_index(own_row($lane)), first + own_row($lane) < params.keys),
  );
  write_dk(indices);
  write_dv(indices);
}
