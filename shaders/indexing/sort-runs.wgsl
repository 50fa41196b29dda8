// The first pass of a stable merge sort along rows. Each element finds its place in a short run by counting
// those that come before it, and is written there as (key, index in the row). A run keeps only its first `params.kept`.

fn key_at(index: i32) -> i32 {
  let key = order_key_$type(source[index]);
  return select(key, ~key, params.descending == 1);
}

fn run(index: i32) {
  let column = index % params.length;
  let start = index - column % params.span;
  let end = min(start + params.span, index - column + params.length);
  let key = key_at(index);
  var place = 0;
  for (var other = start; other < end && place < params.kept; other++) {
    let other_key = key_at(other);
    place += i32((other_key < key) | ((other_key == key) & (other < index)));
  }
  let run_start = index / params.length * params.stride + column / params.span * params.kept;
  if (place < params.kept) { sorted[run_start + place] = vec2i(key, column); }
}
