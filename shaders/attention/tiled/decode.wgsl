// Four queries over one part of the keys, as in decoding, where the speed is that of reading the keys and the values.
// Each lane of a `vec4` belongs to one query. SHARERS threads load a key side by side, and VALUE_LANES a value.

const TILE = 64;
const SHARERS = 8;

var<workgroup> queries: array<vec4f, 4 * DEPTH>;
var<workgroup> partials: array<vec4f, TILE * SHARERS>;
var<workgroup> scores: array<vec4f, TILE>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
  let blocks = (query_count() + 3) / 4;
  let index = group_index(group);
  let part = index / blocks % params.parts;
  let head = index / blocks / params.parts;
  let valid = valid_keys(head * GROUP / params.batch_heads);
  let end = min(valid, (part + 1) * params.part_length);
  let thread = i32(local);
  key_head = head;
  first_query = index % blocks * 4;
  key_limit = end;
  for (var at = thread; at < 4 * DEPTH; at += THREADS) { queries[at] = q_row(at / DEPTH, at % DEPTH); }

  var largest = vec4f(LOWEST_FINITE);
  var sum = vec4f();
  var result = mat4x4f();
  let value_quad = min(thread % VALUE_LANES, VALUE_DEPTH - 1);
  for (var key = max(part * params.part_length, key_start(key_end(0, valid))); key < end; key += TILE) {
    first_key = key;
    workgroupBarrier();
    for (var at = thread; at < TILE * SHARERS; at += THREADS) {
      var products = vec4f();
      for (var quad = at % SHARERS; quad < DEPTH; quad += SHARERS) {
        products += k_row(at / SHARERS, quad) * mat4x4f(
          queries[$lane * DEPTH + quad],
        );
      }
      partials[at % SHARERS * TILE + at / SHARERS] = products;
    }
    workgroupBarrier();
    var own = vec4f();
    if (thread < TILE) {
      for (var i = 0; i < SHARERS; i++) { own += partials[i * TILE + thread]; }
      own[$lane] = score_between(own[$lane], $lane, thread, valid);
      scores[thread] = own;
    }
    workgroupBarrier();
    // The largest score is found in two steps of eight.
    if (thread < 8) {
      var best = largest;
      for (var i = thread; i < TILE; i += 8) { best = max(best, scores[i]); }
      partials[thread] = best;
    }
    workgroupBarrier();
    let before = largest;
    for (var i = 0; i < 8; i++) { largest = max(largest, partials[i]); }
    if (thread < TILE) { scores[thread] = decay(own - largest); }
    workgroupBarrier();

    let shrinking = decay(before - largest);
    sum *= shrinking;
    result[$lane] *= shrinking[$lane];
    for (var i = thread / VALUE_LANES; i < TILE; i += THREADS / VALUE_LANES) {
      sum += scores[i];
      result += outer_product(scores[i], v_row(i, value_quad));
    }
  }

  // Each group of VALUE_LANES threads has taken some of the keys.
  workgroupBarrier();
  partials[$lane * THREADS + thread] = result[$lane];
  if (thread % VALUE_LANES == 0) { scores[thread / VALUE_LANES] = sum; }
  workgroupBarrier();
  if (thread >= VALUE_DEPTH) { return; }
  for (var i = 1; i < THREADS / VALUE_LANES; i++) {
    sum += scores[i];
    result[$lane] += partials[$lane * THREADS + i * VALUE_LANES + thread];
  }
  let at_$lane = query_index($lane) * params.parts + part;
  if (has_query($lane)) { output[at_$lane * VALUE_DEPTH + thread] = result[$lane] / max(sum[$lane], 1.0); }
  if (has_query($lane) && thread == 0) { sums[at_$lane] = vec2f(largest[$lane], sum[$lane]); }
}
