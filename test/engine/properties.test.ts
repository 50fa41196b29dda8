// Random programs of views, arithmetic and kernels. The seeds are fixed, so a failure repeats.

import fc from 'fast-check';
import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, noise, range } from '../support/values.js';

useEngine();

const axisOf = (x, n) => n % x.rank;

/** Another value of the program, folded and stretched to fit `x`. */
const partner = (x, y) =>
  x.size === y.size ? y.reshape(x.shape) : y.flatten().gather(range(x.shape.at(-1)).map((i) => i % y.size));

/** Each keeps the rank from 1 to 4 and the values moderate, and is smooth. */
const STEPS = {
  transpose: (x, _, n) => x.moveAxis(axisOf(x, n), -1),
  reverse: (x, _, n) => x.reverse(axisOf(x, n)),
  reshape: (x, _, n) =>
    x.reshape([
      range(x.size)
        .map((i) => i + 1)
        .filter((size) => x.size % size === 0)
        .at(n % 3) ?? 1,
      -1,
    ]),
  stride: (x, _, n) => x.stridedSlice([Math.min(n % 2, x.shape[0] - 1)], [x.shape[0]], [1 + (n % 3)]),
  broadcast: (x, _, n) =>
    x.rank < 4
      ? x.expandDims(axisOf(x, n)).broadcastTo(x.shape.toSpliced(axisOf(x, n), 0, 2 + (n % 3)))
      : x.neg(),
  concat: (x, _, n) => gw.concat([x, x.cos()], axisOf(x, n)),
  pad: (x, _, n) =>
    x.pad(
      x.shape.map((_, axis) => (axis === axisOf(x, n) ? [1, 2] : [0, 0])),
      0.5,
    ),
  sin: (x) => x.sin(),
  tanh: (x) => x.mul(0.7).tanh(),
  add: (x, y) => x.add(partner(x, y)).mul(0.5),
  mul: (x, y) => x.mul(partner(x, y)),
  center: (x, _, n) => x.sub(x.mean(axisOf(x, n), true).mul(0.5)),
  mean: (x, _, n) => x.mean(axisOf(x, n), true),
  cumsum: (x, _, n) => x.cumsum(axisOf(x, n)).div(x.shape[axisOf(x, n)]),
  softmax: (x, _, n) => x.softmax(axisOf(x, n)),
  gram: (x) =>
    x.rank > 1 && x.shape.at(-2) < 20 ? x.matMul(x, false, true).div(x.shape.at(-1)).add(0.25) : x.sigmoid(),
};

const smallShapes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 3 });

/** Large enough to be handled in quads, with axes that are and are not whole quads. */
const largeShapes = fc.array(fc.constantFrom(7, 8, 9, 12, 16), { minLength: 3, maxLength: 3 });

const programs = (shape, maxLength) =>
  fc.record({
    shape,
    steps: fc.array(
      fc.record({
        name: fc.constantFrom(...Object.keys(STEPS)),
        back: fc.nat(2),
        other: fc.nat(9),
        n: fc.nat(11),
      }),
      { minLength: 2, maxLength, size: 'max' },
    ),
  });

const apply = (values, { name, back, other, n }) =>
  STEPS[name](values.at(back === 2 && values.length > 1 ? -2 : -1), values[other % values.length], n);

const valuesOf = (x, steps) => steps.reduce((values, step) => [...values, apply(values, step)], [x]);

const RUNS = Number(process.env.GRADWIRE_RUNS ?? 25);

test('a fused program equals the same one with every value read back and uploaded', () =>
  fc.assert(
    fc.asyncProperty(
      programs(fc.oneof(largeShapes, largeShapes, smallShapes), 14),
      fc.nat(),
      async ({ shape, steps }, keptBits) => {
        const x = noise(shape).tensor;
        const isKept = (_, i) => i === steps.length || (keptBits >> i) & (keptBits >> (i + 15)) & 1;
        const fused = gw.tidy(() => valuesOf(x, steps).filter(isKept));
        const unfused = [x];
        for (const step of steps) {
          const y = apply(unfused, step);
          unfused.push(gw.tensor(await y.data(), y.shape));
        }
        for (const [i, expected] of [...unfused.filter(isKept).entries()].reverse()) {
          expect(fused[i].shape).toEqual(expected.shape);
          await expectClose(fused[i].add(1), await expected.add(1).data());
        }
      },
    ),
    { seed: 1, numRuns: RUNS },
  ));

test('a chain of views reads the elements that plain indexing gives', () => {
  const views = fc.array(
    fc.record({
      name: fc.constantFrom('transpose', 'reverse', 'reshape', 'stride', 'broadcast'),
      n: fc.nat(11),
    }),
    { maxLength: 7 },
  );
  const along = (nested, axis, change) =>
    axis === 0 ? change(nested) : nested.map((inner) => along(inner, axis - 1, change));
  const swap = (rows) => rows[0].map((_, i) => rows.map((row) => row[i]));
  const chunk = (flat, rows) =>
    range(rows).map((i) => flat.slice((i * flat.length) / rows, ((i + 1) * flat.length) / rows));
  const plain = {
    transpose: (nested, x, _, n) =>
      range(x.rank - 1)
        .slice(axisOf(x, n))
        .reduce((moved, axis) => along(moved, axis, swap), nested),
    reverse: (nested, x, _, n) => along(nested, axisOf(x, n), (list) => list.toReversed()),
    reshape: (nested, _, y) => chunk(nested.flat(9), y.shape[0]),
    stride: (nested, x, _, n) =>
      nested.slice(Math.min(n % 2, x.shape[0] - 1)).filter((_, i) => i % (1 + (n % 3)) === 0),
    broadcast: (nested, x, _, n) =>
      x.rank < 4
        ? along(nested, axisOf(x, n), (inner) => new Array(2 + (n % 3)).fill(inner))
        : along(nested, 4, (value) => -value),
  };
  return fc.assert(
    fc.asyncProperty(views, fc.boolean(), async (steps, isStored) => {
      const values = range(576).map((i) => i + 1);
      let x = (isStored ? gw.tensor(values) : gw.range(1, 577)).reshape([6, 8, 12]);
      let nested = chunk(values, 6).map((part) => chunk(part, 8));
      for (const { name, n } of steps) {
        const y = STEPS[name](x, x, n);
        [x, nested] = [y, plain[name](nested, x, y, n)];
      }
      expect(await x.array()).toEqual(nested);
    }),
    { seed: 2, numRuns: 4 * RUNS },
  );
});

test('derivatives up to the third, in both modes, match differences of the order below', () =>
  fc.assert(
    fc.asyncProperty(
      programs(smallShapes, 4),
      fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }),
      async ({ shape, steps }, modes) => {
        const [x, direction] = [noise(shape, 1).tensor, noise(shape, 2).tensor];
        let f = (input) => {
          const y = valuesOf(input, steps).at(-1);
          return y.add(0.3).square().mul(noise(y.shape, 3).tensor).mean();
        };
        for (const isForward of modes) {
          const below = f;
          f = isForward
            ? (input) => gw.jvp(below, [input], [direction]).tangent
            : (input) => gw.grad(below)(input).mul(direction).sum();
          const step = 1 / 16;
          const at = (steps) => gw.tidy(() => below(x.add(direction.mul(steps * step)))).item();
          const [far, near, back, farBack] = await Promise.all([2, 1, -1, -2].map(at));
          const difference = (8 * (near - back) - (far - farBack)) / (12 * step);
          expect(Math.abs((await f(x).item()) - difference)).toBeLessThan(
            2e-3 * (Math.abs(difference) + 0.1),
          );
        }
      },
    ),
    { seed: 3, numRuns: Math.ceil(RUNS / 2) },
  ));
