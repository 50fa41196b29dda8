// Copies values, as bits, and reports a bad one.

// An index is also held within its range, so that no later kernel reaches other memory.
fn checked_range(index: i32) -> i32 {
  let held = clamp(index, 0, max(params.bound - 1, 0));
  if (held != index || params.bound == 0) { report_failure(index); }
  return held;
}

fn checked_finite(bits: i32) -> i32 {
  if ((bits & 0x7f800000) == 0x7f800000) { report_failure(bits); }
  return bits;
}

fn run(index: i32) {
  output[index] = checked_$property(source[index]);
}
