// The rows that a workgroup attends with. The queries of all the heads that share a key head are taken together, so that
// a key is loaded once for all of them. They are counted query by query, which keeps a causal mask's edge straight.

var<private> key_head: i32;
var<private> first_query: i32;
var<private> first_key: i32;
// Keys from here on are never read, whatever they hold.
var<private> key_limit: i32;

fn query_count() -> i32 { return params.queries * GROUP; }
fn has_query(row: i32) -> bool { return first_query + row < query_count(); }

// (head, query). A row past the end repeats the last.
fn query_at(row: i32) -> vec2i {
  let index = min(first_query + row, query_count() - 1);
  return vec2i(key_head * GROUP + index % GROUP, index / GROUP);
}

fn query_index(row: i32) -> i32 { return query_at(row).x * params.queries + query_at(row).y; }
fn key_index(row: i32) -> i32 { return key_head * params.keys + min(first_key + row, params.keys - 1); }

fn q_row(row: i32, quad: i32) -> vec4f { return q(query_index(row) * DEPTH + quad); }
fn k_row(row: i32, quad: i32) -> vec4f { return select(vec4f(), k(key_index(row) * DEPTH + quad), first_key + row < key_limit); }
fn v_row(row: i32, quad: i32) -> vec4f { return select(vec4f(), v(key_index(row) * VALUE_DEPTH + quad), first_key + row < key_limit); }

fn score_between(product: f32, query_row: i32, key_row: i32, valid: i32) -> f32 {
  let at = query_at(query_row);
  let key = first_key + key_row;
  return select(-infinity(), score_of(product, at.x, at.y, key, key_end(at.y, valid)), key < key_limit);
}

fn outer_product(a: vec4f, b: vec4f) -> mat4x4f { return mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b); }
