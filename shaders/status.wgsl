// Checks and guards. A check has a serial number; when it fails, its slot holds that number and a bad value.

fn status_slot(serial: i32) -> i32 {
  return serial % i32(arrayLength(&status));
}

// Threads that fail together race, and any one of their values is as good as another.
fn report_failure(bad_value: i32) {
  status[status_slot(params.check)] = vec2i(params.check, bad_value);
}

fn guard_failed() -> bool {
  for (var i = 0; i < params.guard_count; i++) {
    let serial = params.guards[i >> 2u][i & 3];
    if (status[status_slot(serial)].x == serial) { return true; }
  }
  return false;
}
