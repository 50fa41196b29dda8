// Shows packed pixels on a canvas, which wants each colour multiplied by its alpha.

@group(0) @binding(0) var<storage> pixels: array<u32>;

// One triangle covers the canvas. The instance's index carries the width, which spares a uniform.
// It travels as a float, since compatibility mode refuses the `@interpolate(flat)` that an integer needs.
struct Point { @builtin(position) at: vec4f, @location(0) width: f32 }

@vertex
fn corner(@builtin(vertex_index) index: u32, @builtin(instance_index) width: u32) -> Point {
  return Point(vec4f(vec2f(vec2u(index % 2, index / 2)) * 4 - 1, 0, 1), f32(width));
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
  let color = unpack4x8unorm(pixels[u32(point.at.y) * u32(round(point.width)) + u32(point.at.x)]);
  return vec4f(color.rgb * color.a, color.a);
}
