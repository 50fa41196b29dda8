// The gradients of ROWS queries, in one pass over the keys that they see.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let blocks = (query_count() + ROWS - 1) / ROWS;
  let head = group_index(group) / blocks;
  let first = (blocks - 1 - group_index(group) % blocks) * ROWS;
  let valid = valid_keys_of(head);
  let end = key_end(min((first + ROWS - 1) / GROUP, params.queries - 1), valid);
  thread = i32(local);
  key_head = head;
  first_query = first;
  key_limit = end;

  for (var key = key_start(key_end(first / GROUP, valid)); key < end; key += COLUMNS) {
    first_key = key;
    var tile = products();
    let dy_by_v = slopes();
    tile[$column][$lane] = weight_and_gradient(tile[$column][$lane], dy_by_v[$column][$lane], own_row($lane), own_column($column), valid).y;
    share(tile);
    add_to_dq();
  }
  scale_dq(vec4f(params.scale));
  write_dq(vec4i(
    select(-1, query_index(own_row($lane)), has_query(own_row($lane))),
  ));
}
