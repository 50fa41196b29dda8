// A bool, or a whole number of 8 or 16 bits, which is computed as an i32 and wraps.

alias Wide_$dtype = i32;

const SPAN_$dtype = ($highest) - ($lowest);

fn decode_$dtype(bits: vec4u) -> vec4i { return ((vec4i(bits) - ($lowest)) & vec4i(SPAN_$dtype)) + ($lowest); }
fn encode_$dtype(x: vec4i) -> vec4u { return vec4u(x & vec4i(SPAN_$dtype)); }
fn round_$dtype(x: i32) -> i32 { return decode_$dtype(vec4u(u32(x))).x; }
