// Vectors of four lanes. The build inlines every function that returns one, since a call spills all their registers.

export const SIGN: i32 = 0x80000000;

export function at(array: usize, index: i32): usize {
  return array + ((<usize>index) << 2);
}

export function all(value: f32): v128 {
  return f32x4.splat(value);
}

export function allInts(value: i32): v128 {
  return i32x4.splat(value);
}

export function add(a: v128, b: v128): v128 {
  return f32x4.add(a, b);
}

export function sub(a: v128, b: v128): v128 {
  return f32x4.sub(a, b);
}

export function mul(a: v128, b: v128): v128 {
  return f32x4.mul(a, b);
}

export function div(a: v128, b: v128): v128 {
  return f32x4.div(a, b);
}

/** a * b + c, as one instruction where the runtime has relaxed SIMD. */
export function mulAdd(a: v128, b: v128, c: v128): v128 {
  return ASC_FEATURE_RELAXED_SIMD ? f32x4.relaxed_madd(a, b, c) : add(mul(a, b), c);
}

export function where(mask: v128, a: v128, b: v128): v128 {
  return ASC_FEATURE_RELAXED_SIMD ? i32x4.relaxed_laneselect(a, b, mask) : v128.bitselect(a, b, mask);
}

/** Gives a magnitude the sign of `x`. */
export function withSignOf(magnitude: v128, x: v128): v128 {
  return v128.or(magnitude, v128.and(x, allInts(SIGN)));
}

/** A constant from a table. V8 would build a literal again in every turn of a loop, in three instructions. */
export function entry(table: usize, index: i32): v128 {
  return v128.load32_splat(at(table, index));
}

/** The polynomial with `count` coefficients, from four to seven, lowest first. */
export function polynomial(x: v128, coefficients: usize, count: i32): v128 {
  let sum = entry(coefficients, count - 1);
  if (count > 6) sum = mulAdd(sum, x, entry(coefficients, 5));
  if (count > 5) sum = mulAdd(sum, x, entry(coefficients, 4));
  if (count > 4) sum = mulAdd(sum, x, entry(coefficients, 3));
  sum = mulAdd(sum, x, entry(coefficients, 2));
  sum = mulAdd(sum, x, entry(coefficients, 1));
  return mulAdd(sum, x, entry(coefficients, 0));
}

export function lanes(): v128 {
  return i32x4(0, 1, 2, 3);
}

/** Memory may always be read a little past an array's end. Lanes from `count` on are `padding`. */
export function loadSome(from: usize, count: i32, padding: v128): v128 {
  return where(i32x4.lt_s(lanes(), allInts(count)), v128.load(from), padding);
}

/** Writes at most `count` lanes, since what follows may belong to another thread. */
export function storeSome(to: usize, count: i32, values: v128): void {
  if (count >= 4) v128.store(to, values);
  else if (count == 1) v128.store32_lane(to, values, 0);
  else {
    v128.store64_lane(to, values, 0);
    if (count == 3) v128.store32_lane(to, values, 2, 8);
  }
}

export function swapHalves(x: v128): v128 {
  return f32x4.shuffle(x, x, 2, 3, 0, 1);
}

export function swapNeighbours(x: v128): v128 {
  return f32x4.shuffle(x, x, 1, 0, 3, 2);
}

/** The sum of the lanes, in every lane. */
export function total(x: v128): v128 {
  const halves = add(x, swapHalves(x));
  return add(halves, swapNeighbours(halves));
}

/** Integers in the order of the values that they stand for. The two zeros are equal, and NaN comes last. */
export function orderKeys(x: v128, isFloat: bool): v128 {
  if (!isFloat) return x;
  const magnitude = f32x4.abs(x);
  const signed = where(i32x4.shr_s(x, 31), i32x4.neg(magnitude), magnitude);
  return where(f32x4.eq(x, x), signed, allInts(0x7fc00000));
}
