// An expression whose loads are a transpose. The output is [outer, down, middle, across], and the sources run along `down`.
// A tile is computed down its columns and written along its rows, so neighbouring threads always touch neighbours.

// With one more in each row, a column is spread over the banks.
var<workgroup> tile: array<array<Element, 33>, 32>;

@compute @workgroup_size(THREADS)
fn main(id: Invocation) {
  let tiles = (vec2i(params.down, params.across) + 31) / 32;
  let group = group_index(id.group);
  let corner = vec2i(group / tiles.y % tiles.x, group % tiles.y) * 32;
  let layer = group / (tiles.x * tiles.y);
  let row_length = params.middle * params.across;
  let start = (layer / params.middle * params.down + corner.x) * row_length + layer % params.middle * params.across + corner.y;
  let extent = vec2i(params.down, params.across) - corner;

  for (var at = i32(id.local); at < 1024; at += THREADS) {
    let place = vec2i(at % 32, at / 32);
    if (all(place < extent)) { tile[place.x][place.y] = fused(start + place.x * row_length + place.y); }
  }
  workgroupBarrier();
  for (var at = i32(id.local) * WIDTH; at < 1024; at += THREADS * WIDTH) {
    let place = vec2i(at / 32, at % 32);
    if (any(place >= extent)) { continue; }
    let values = Elements(
      tile[place.x][place.y + $lane],
    );
    store(slot_of(start + place.x * row_length + place.y), values);
  }
}
