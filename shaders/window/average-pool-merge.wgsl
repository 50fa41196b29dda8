// Each window's mean, from the sums of its parts.

fn run(index: i32) {
  emit(index, per_tap(sum_of_parts(index), window_origin(element_at(index, output_size()).pixel)));
}
