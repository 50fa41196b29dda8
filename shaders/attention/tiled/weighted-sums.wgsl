// Adds the rows of `$source`, times the shared weights, to the thread's part of `$name`. Each column of a matrix is one of
// the thread's rows, and the threads across share out the quads of the depth. The rows pass through the slab $step at a time.

var<private> $name_$part: mat4x4f;

fn add_to_$name() {
  for (var first = 0; first < COLUMNS; first += $step) {
    workgroupBarrier();
    for (var at = thread; at < $step * $depth; at += THREADS) { slab[at] = Staged($source(first + at / $depth, at % $depth)); }
    workgroupBarrier();
    for (var i = 0; i < $step; i++) {
      let factors = weights[weights_of(first + i)];
      $name_$part += outer_product(factors, vec4f(slab[i * $depth + min(own_column($part), $depth - 1)]));
    }
  }
}

fn scale_$name(factors: vec4f) {
  $name_$part[$lane] *= factors[$lane];
}

// Writes the thread's rows at these indices, and leaves out one whose index is negative.
fn write_$name(indices: vec4i) {
  if (indices[$lane] >= 0 && own_column($part) < $depth) { $name[indices[$lane] * $depth + own_column($part)] = $name_$part[$lane]; }
}
