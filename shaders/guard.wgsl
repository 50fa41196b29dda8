// Checks the loss and several gradients of an optimizer's step in one dispatch. src/worker/checks.ts reads what it reports.

fn report(place: i32, bits: i32) {
  let magnitude = bits & 0x7fffffff;
  let of_infinity = select(1, 2, bits < 0);
  report_failure(place * 4 + select(select(3, of_infinity, magnitude == 0x7f800000), 0, magnitude > 0x7f800000));
}

// Without their signs, floats are in the order of their bits, and NaN comes last.
fn check_quad(quad: vec4i, left: i32, place: i32) {
  let is_bad = ((quad & vec4i(0x7fffffff)) > vec4i(bitcast<i32>(params.limit))) & (LANES_OF_QUAD < vec4i(left));
  if (any(is_bad)) {
    report(place, select(select(select(quad.w, quad.z, is_bad.z), quad.y, is_bad.y), quad.x, is_bad.x));
  }
}

fn checked_loss(index: i32) -> bool {
  let is_sound = (loss[index] & 0x7f800000) != 0x7f800000;
  if (!is_sound) { report(0, loss[index]); }
  return is_sound;
}

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  // A bad loss usually spoils the gradients too, and is the failure to report.
  if (params.loss_size > 0 && !checked_loss(0)) { return; }
  for (var at = thread_index(id); at < params.loss_size; at += params.stride) {
    if (checked_loss(at)) { output[at] = loss[at]; }
  }
  for (var at = thread_index(id); at * 4 < params.size$value; at += params.stride) { check_quad(value$value[at], params.size$value - at * 4, params.place$value); }
}
