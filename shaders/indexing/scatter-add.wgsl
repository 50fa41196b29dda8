// output[batch, outer, indices[batch, i], inner] += updates[batch, outer, i, inner]
// Each output element adds up its own updates in the order of i, so every run gives the same bits.
// `sorted` holds each batch's (index, i), sorted. `starts` says where each output row's pairs begin.

fn run(index: i32) {
  let slice = index / params.inner;
  let outer = slice / params.length;
  let batch = outer / params.outer;
  let segment = batch * (params.length + 1) + slice % params.length;
  let end = starts[segment + 1];
  var sum = Values();
  for (var at = starts[segment]; at < end; at++) {
    sum += updates[slot_of((outer * params.count + sorted[at].y) * params.inner + index % params.inner)];
  }
  output[slot_of(index)] = sum;
}
