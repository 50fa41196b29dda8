// Adds up a product whose depth was split, always in the same order.

fn run(index: i32) {
  var sum = vec4f();
  for (var part = 0; part < params.parts; part++) {
    sum += parts[(part * params.part_stride + index) >> 2u];
  }
  emit(index, sum);
}
