// Four values of one or two bytes, between the words that they are stored in and a lane each.
// A lane that was split off may hold other bits above its own, and one that is joined must not.

fn split_1(word: u32) -> vec4u { return vec4u(word, word >> 8u, word >> 16u, word >> 24u); }
fn split_2(words: vec2u) -> vec4u { return vec4u(words.x, words.x >> 16u, words.y, words.y >> 16u); }

fn join_1(bits: vec4u) -> u32 { return dot(bits, vec4u(1u, 0x100u, 0x10000u, 0x1000000u)); }
fn join_2(bits: vec4u) -> vec2u { return bits.xz + bits.yw * 0x10000u; }
