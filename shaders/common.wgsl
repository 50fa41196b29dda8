// Part of every shader. `Params` and THREADS are generated; see src/devices/webgpu/shader.ts.

@group(0) @binding(0) var<uniform> params: Params;

const LANES_OF_QUAD = vec4i(0, 1, 2, 3);

struct Invocation {
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_index) local: u32,
}

// A long dispatch is cut into slices, each of which counts its workgroups from zero.
fn group_index(group: vec3u) -> i32 {
  return params.first_group + i32(group.x);
}

fn thread_index(id: Invocation) -> i32 {
  return group_index(id.group) * THREADS + i32(id.local);
}

// WGSL refuses these values as constants, and lets a compiler assume that they never occur.
// So they are made from a uniform, and recognised by their bits.
fn infinity() -> f32 { return bitcast<f32>(0x7f800000 | params.zero); }
fn not_a_number() -> f32 { return bitcast<f32>(0x7fc00000 | params.zero); }
fn is_nan(x: f32) -> bool { return (bitcast<i32>(x) & 0x7fffffff) > 0x7f800000; }
fn is_inf(x: f32) -> bool { return (bitcast<i32>(x) & 0x7fffffff) == 0x7f800000; }
fn is_finite(x: f32) -> bool { return (bitcast<i32>(x) & 0x7fffffff) < 0x7f800000; }

// As in TensorFlow, a NaN spreads.
fn maximum_f32(a: f32, b: f32) -> f32 { return select(select(a, b, is_nan(b) | (b > a)), a, is_nan(a)); }
fn minimum_f32(a: f32, b: f32) -> f32 { return select(select(a, b, is_nan(b) | (b < a)), a, is_nan(a)); }
fn maximum_i32(a: i32, b: i32) -> i32 { return max(a, b); }
fn minimum_i32(a: i32, b: i32) -> i32 { return min(a, b); }

fn lowest_i32() -> i32 { return i32(-2147483648); }
fn highest_i32() -> i32 { return 2147483647; }

// Integers in the order of the floats that they stand for. The two zeros are equal, and NaN comes last.
fn order_key_f32(x: f32) -> i32 {
  let bits = bitcast<i32>(x);
  return select(select(bits, -(bits & 0x7fffffff), bits < 0), 0x7fc00000, is_nan(x));
}
fn order_key_i32(x: i32) -> i32 { return x; }

// The upper half of a 64-bit product, since WGSL has no such integers.
fn multiply_high(a: u32, b: u32) -> u32 {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let left = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let right = (a & 0xffffu) * (b >> 16u) + (left & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (left >> 16u) + (right >> 16u);
}
