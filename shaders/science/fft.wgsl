// One pass of Stockham's FFT, which needs no reordering. A thread does one butterfly of RADIX values.

const ROOT = -6.283185307179586 / RADIX;

fn times(a: vec2f, b: vec2f) -> vec2f { return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

fn run(index: i32) {
  let butterflies = params.length / RADIX;
  let row = index / butterflies * params.length;
  let butterfly = index % butterflies;
  let inner = butterfly % params.stride;
  let angle = -2.0 * PI * (f32(butterfly - inner) / f32(params.length));
  let turn = vec2f(safe_cos(angle), safe_sin(angle));
  let x$from = source[row + butterfly + $from * butterflies];
  var y$to = vec2f();
  y$to += times(x$from, vec2f(cos(ROOT * ($from * $to % RADIX)), sin(ROOT * ($from * $to % RADIX))));
  var twiddle = vec2f(1.0, 0.0);
  let first = row + RADIX * (butterfly - inner) + inner;
  output[first + $to * params.stride] = times(y$to, twiddle); twiddle = times(twiddle, turn);
}
