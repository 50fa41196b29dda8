// Arithmetic on runs of float32 or float64 values.

export function at<T>(array: usize, index: i32): usize {
  return array + <usize>index * sizeof<T>();
}

/** Adds the product of two vectors to a third. */
export function mulAdd<T>(a: v128, b: v128, c: v128): v128 {
  return v128.add<T>(v128.mul<T>(a, b), c);
}

function total<T>(x: v128): T {
  const pair = v128.extract_lane<T>(x, 0) + v128.extract_lane<T>(x, 1);
  if (sizeof<T>() == 8) return <T>pair;
  return <T>(pair + <T>(f32x4.extract_lane(x, 2) + f32x4.extract_lane(x, 3)));
}

export function dot<T>(a: usize, b: usize, count: i32): T {
  const end = at<T>(a, count);
  let first = f32x4.splat(0), second = first; // prettier-ignore
  for (; a + 32 <= end; a += 32, b += 32) {
    first = mulAdd<T>(v128.load(a), v128.load(b), first);
    second = mulAdd<T>(v128.load(a, 16), v128.load(b, 16), second);
  }
  let sum = total<T>(v128.add<T>(first, second));
  for (; a < end; a += sizeof<T>(), b += sizeof<T>()) sum += load<T>(a) * load<T>(b);
  return sum;
}

/** `to -= factor * from`. */
export function subtract<T>(to: usize, factor: T, from: usize, count: i32): void {
  const end = at<T>(to, count);
  const factors = v128.splat<T>(-factor);
  for (; to + 16 <= end; to += 16, from += 16)
    v128.store(to, mulAdd<T>(factors, v128.load(from), v128.load(to)));
  for (; to < end; to += sizeof<T>(), from += sizeof<T>()) store<T>(to, load<T>(to) - factor * load<T>(from));
}

export function divide<T>(row: usize, divisor: T, count: i32): void {
  const end = at<T>(row, count);
  for (; row + 16 <= end; row += 16) v128.store(row, v128.div<T>(v128.load(row), v128.splat<T>(divisor)));
  for (; row < end; row += sizeof<T>()) store<T>(row, load<T>(row) / divisor);
}

/** `half` is the tangent of half the angle. A small turn as a small change keeps the rows' lengths better than a cosine that rounds to 1. */
export function rotate<T>(a: usize, b: usize, sine: T, half: T, count: i32): void {
  const end = at<T>(a, count);
  const sines = v128.splat<T>(sine), halves = v128.splat<T>(half); // prettier-ignore
  for (; a + 16 <= end; a += 16, b += 16) {
    const x = v128.load(a), y = v128.load(b); // prettier-ignore
    v128.store(a, v128.sub<T>(x, v128.mul<T>(sines, mulAdd<T>(halves, x, y))));
    v128.store(b, mulAdd<T>(sines, v128.sub<T>(x, v128.mul<T>(halves, y)), y));
  }
  for (; a < end; a += sizeof<T>(), b += sizeof<T>()) {
    const x = load<T>(a), y = load<T>(b); // prettier-ignore
    store<T>(a, x - sine * (y + half * x));
    store<T>(b, y + sine * (x - half * y));
  }
}

export function swap<T>(row: usize, i: i32, j: i32): void {
  const held = load<T>(at<T>(row, i));
  store<T>(at<T>(row, i), load<T>(at<T>(row, j)));
  store<T>(at<T>(row, j), held);
}

export function copy<T>(to: usize, from: usize, count: i32): void {
  const end = at<T>(to, count);
  for (; to + 16 <= end; to += 16, from += 16) v128.store(to, v128.load(from));
  for (; to < end; to += sizeof<T>(), from += sizeof<T>()) store<T>(to, load<T>(from));
}
