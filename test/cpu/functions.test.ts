// The vector functions against JavaScript's doubles, over all magnitudes and at the edges.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { range } from '../support/values.js';

useEngine();

/** Units in the last place. */
const TOLERANCE = 4;
const SMALLEST_NORMAL = 2 ** -126;

/** A series whose terms are all positive, so it loses no digits. */
function erf(x) {
  if (Math.abs(x) > 6) return Math.sign(x);
  let sum = x;
  for (let n = 1, term = x; n < 150; n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

const FUNCTIONS = {
  ...Object.fromEntries(
    'exp expm1 log log1p tanh sinh cosh asinh acosh atanh sin cos'
      .split(' ')
      .map((name) => [name, Math[name]]),
  ),
  erf,
  sigmoid: (x) => 1 / (1 + Math.exp(-x)),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
};

const floatsOf = (bits) => new Float32Array(Int32Array.from(bits).buffer);
const withNeighbours = (x) =>
  floatsOf(range(9).map((i) => new Int32Array(Float32Array.of(x).buffer)[0] + i - 4));

/** Where a function overflows, underflows, has a zero or changes its formula. */
const EDGES = [
  SMALLEST_NORMAL,
  Math.LN2 / 2,
  Math.SQRT1_2,
  1,
  Math.SQRT2,
  4,
  20,
  44,
  87.33654,
  88,
  88.72284,
  89.41599,
  32768,
  1e8,
];
const magnitudes = [
  ...floatsOf(range(100_000).map((i) => i * 21391)),
  ...range(50_000).flatMap((i) => [i / 25_013, i / 499]),
  ...[...EDGES, ...range(2000).map((i) => (i * 10.5 + 0.5) * Math.PI)].flatMap((x) => [...withNeighbours(x)]),
  ...[0, 1e-45, 3.4028235e38, Infinity, NaN],
];
const SWEEP = Float32Array.from([...magnitudes, ...magnitudes.map((x) => -x)]);

/** A subnormal result may be flushed to zero. */
function isClose(actual, exact) {
  const rounded = Math.fround(exact);
  if (Object.is(actual, rounded) || (actual === 0 && exact !== 0 && Math.abs(exact) < SMALLEST_NORMAL))
    return true;
  const unit = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(exact))), -126) - 23);
  return exact !== 0 && Number.isFinite(rounded) && Math.abs(actual - exact) <= TOLERANCE * unit;
}

async function expectEach(name, exactOf, ...operands) {
  const values = await gw.tidy(() => gw[name](...operands)).data();
  const misses = [];
  values.forEach((value, i) => {
    const args = operands.map((operand) => operand[i]);
    if (!isClose(value, exactOf(...args)))
      misses.push(`${name}(${args}) is ${value}, not ${exactOf(...args)}`);
  });
  expect(misses.slice(0, 8)).toEqual([]);
}

test.each(Object.keys(FUNCTIONS))('%s', (name) => expectEach(name, FUNCTIONS[name], SWEEP));

test('pow', async () => {
  // C and TensorFlow give 1 for these, where JavaScript gives NaN.
  const exactOf = (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b);
  const edges = [0, 0.5, 1, 2, 3, 8, 9, 1e-20, 1e20, Infinity, NaN].flatMap((x) => [x, -x]);
  const pairs = [
    ...edges.flatMap((a) => edges.map((b) => [a, b])),
    ...[...SWEEP].map((a, i) => [a, i % 2 ? (i % 25) - 12 : (i % 997) / 100 - 5]),
  ];
  await expectEach('pow', exactOf, ...[0, 1].map((side) => Float32Array.from(pairs, (pair) => pair[side])));
});

test.each(['sin', 'cos', 'expm1', 'log'])(
  "the bits of %s do not depend on a value's neighbours",
  async (name) => {
    const values = range(400).map((i) => (i + 1) / 37);
    const [amongSmall, amongHuge] = [1, 1e30].map((other) =>
      gw[name](values.map((value) => [value, other, -other])).slice([0, 0], [-1, 1]),
    );
    expect(await amongHuge.data()).toEqual(await amongSmall.data());
  },
);
