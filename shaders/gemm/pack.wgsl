// Copies an operand that cannot be loaded in `vec4`s into [batch, depth, outer], padded with zeros to whole blocks.

fn run(index: i32) {
  let quad = index % params.outer_quads;
  let layer = index / params.outer_quads;
  let k = 4 * (layer % params.depth_quads);
  let block = a_block(a_cursors(layer / params.depth_quads, 4 * quad, params.outer), k, params.depth);
  packed[(4 * layer + $lane) * params.outer_quads + quad] = block[$lane];
}
