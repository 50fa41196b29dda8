// A weight of floats or halves, as a row product takes it.

fn $w_dot(index: i32, low: mat4x4f, high: mat4x4f) -> f32 {
  var sums = vec4f();
  sums += $w(8 * index + $lane) * low[$lane] + $w(8 * index + 4 + $lane) * high[$lane];
  return dot(sums, vec4f(1.0));
}
