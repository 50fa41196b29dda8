// Random shapes against plain loops. The values are small whole numbers, so every sum is exact in any order.

import fc from 'fast-check';
import * as gw from 'gradwire';
import { test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, range, sizeOf } from '../support/values.js';

useEngine();

const upTo = (max, min = 1) => fc.integer({ min, max });
const pair = (each) => fc.tuple(each, each);

function property(title, fields, check) {
  const settings = { seed: 4, numRuns: Number(process.env.GRADWIRE_RUNS ?? 100) };
  test(title, () => fc.assert(fc.asyncProperty(fc.record(fields), check), settings));
}

function wholeNumbers(shape, seed, most = 4) {
  let state = seed * 7919;
  const next = () => ((state = (state * 48271) % 2147483647) % (2 * most + 1)) - most;
  return Float32Array.from({ length: sizeOf(shape) }, next);
}

async function expectAll(compute, expected, tolerance = 0) {
  const results = gw.tidy(compute);
  await Promise.all(results.map((result, i) => expectClose(result, expected[i], tolerance)));
  gw.dispose(results);
}

/** Views whose values are those of `x`, in memory that is laid out otherwise. */
const stored = (x) => gw.variable(x, false);
const LAYOUTS = {
  dense: (x) => x,
  reversed: (x, keep) => keep(x.reverse()).reverse(),
  inset: (x, keep) =>
    keep(
      x.pad(
        x.shape.map(() => [1, 2]),
        NaN,
      ),
    ).slice(
      x.shape.map(() => 1),
      x.shape,
    ),
  batchLast: (x, keep) => keep(x.moveAxis(0, -1)).moveAxis(-1, 0),
};
const layout = fc.constantFrom(...Object.keys(LAYOUTS));

function laidOut(name, x) {
  let variable;
  const view = LAYOUTS[name](x, (value) => (variable = stored(value)));
  variable?.dispose();
  return view;
}

for (const [kind, rows, depth, columns] of [
  ['small', upTo(20), upTo(20), upTo(20)],
  ['few rows', upTo(3), upTo(300), upTo(700)],
  ['few columns', upTo(700), upTo(300), upTo(3)],
  ['deep', upTo(12), upTo(9000, 1000), upTo(12)],
  ['wide', upTo(300, 30), upTo(12), upTo(300, 30)],
]) {
  const batches = fc.constantFrom([1, 1], [3, 3], [1, 2], [2, 1]);
  const fields = { rows, depth, columns, batches, flips: pair(fc.boolean()), layouts: pair(layout) };
  property(`matMul, ${kind}`, fields, ({ rows, depth, columns, batches, flips, layouts }) => {
    const shapes = [
      flips[0] ? [batches[0], depth, rows] : [batches[0], rows, depth],
      flips[1] ? [batches[1], columns, depth] : [batches[1], depth, columns],
    ];
    const [a, b] = shapes.map((shape, i) => wholeNumbers(shape, i + 1));
    const product = new Float64Array(Math.max(...batches) * rows * columns).map((_, at) => {
      const [n, i, j] = [Math.floor(at / columns / rows), Math.floor(at / columns) % rows, at % columns];
      const [left, right] = [(n % batches[0]) * rows * depth, (n % batches[1]) * depth * columns];
      let sum = 0;
      for (let k = 0; k < depth; k++)
        sum +=
          a[left + (flips[0] ? k * rows + i : i * depth + k)] *
          b[right + (flips[1] ? j * depth + k : k * columns + j)];
      return sum;
    });
    const operands = () => [a, b].map((data, i) => laidOut(layouts[i], gw.tensor(data, shapes[i])));
    return expectAll(() => [gw.matMul(...operands(), ...flips)], [product]);
  });
}

/** For each output pixel, its taps that lie inside the image, as [tap, input pixel]. */
function windowsOf({ batch, image, size, strides, dilations = [1, 1], margins }) {
  const output = [0, 1].map((axis) => {
    const room = image[axis] + margins[axis][0] + margins[axis][1] - (size[axis] - 1) * dilations[axis];
    return Math.ceil(room / strides[axis]);
  });
  fc.pre(output.every((extent) => extent > 0));
  const windows = range(batch * sizeOf(output)).map((pixel) =>
    range(sizeOf(size)).flatMap((tap) => {
      const [y, x] = [
        [Math.floor(pixel / output[1]) % output[0], Math.floor(tap / size[1])],
        [pixel % output[1], tap % size[1]],
      ].map(([at, step], axis) => at * strides[axis] + step * dilations[axis] - margins[axis][0]);
      const isInside = y >= 0 && y < image[0] && x >= 0 && x < image[1];
      return isInside ? [[tap, (Math.floor(pixel / sizeOf(output)) * image[0] + y) * image[1] + x]] : [];
    }),
  );
  return { output, windows, padding: [[0, 0], ...margins, [0, 0]] };
}

const sliding = {
  batch: upTo(3),
  image: pair(upTo(18)),
  size: pair(upTo(4)),
  strides: pair(upTo(5)),
  margins: pair(pair(upTo(4, 0))),
};

for (const [kind, groups, taken, made, fixed] of [
  ['plain', upTo(1), upTo(19), upTo(19)],
  ['grouped', upTo(4, 2), upTo(5), upTo(9)],
  ['depthwise', upTo(21, 2), upTo(1), upTo(1)],
  [
    'depthwise of 3 x 3',
    upTo(11, 2),
    upTo(1),
    upTo(1),
    { size: pair(upTo(3, 3)), image: fc.tuple(upTo(8), upTo(60)) },
  ],
]) {
  const fields = { ...sliding, dilations: pair(upTo(3)), groups, taken, made, ...fixed };
  property(`conv2d and both its gradients, ${kind}`, fields, (given) => {
    const { batch, image, size, strides, dilations, groups, taken, made } = given;
    const { output, windows, padding } = windowsOf(given);
    const [channels, filters] = [groups * taken, groups * made];
    const shapes = [
      [batch, ...output, filters],
      [batch, ...image, channels],
      [...size, taken, filters],
    ];
    const [dy, x, w] = shapes.map((shape, i) => wholeNumbers(shape, i + 1));
    const [y, dx, dw] = shapes.map((shape) => new Float64Array(sizeOf(shape)));
    windows.forEach((taps, pixel) => {
      for (const [tap, source] of taps) {
        for (let pair = 0; pair < taken * filters; pair++) {
          const [c, f] = [Math.floor(pair / filters), pair % filters];
          const i = source * channels + Math.floor(f / made) * taken + c;
          const [k, o] = [tap * taken * filters + pair, pixel * filters + f];
          y[o] += x[i] * w[k];
          dx[i] += dy[o] * w[k];
          dw[k] += x[i] * dy[o];
        }
      }
    });
    return expectAll(() => {
      const [upstream, ...inputs] = [dy, x, w].map((data, i) => gw.tensor(data, shapes[i]));
      const convolve = (x, w) => gw.conv2d(x, w, strides, padding, 'NHWC', dilations);
      const { value, grads } = gw.valueAndGrads(convolve)(inputs, upstream);
      return [value, ...grads];
    }, [y, dx, dw]);
  });
}

for (const name of ['maxPool', 'avgPool']) {
  property(`${name} and its gradient`, { ...sliding, channels: upTo(21) }, (given) => {
    const { batch, image, size, strides, channels } = given;
    const margins = given.margins.map((sides, axis) => sides.map((margin) => margin % size[axis]));
    const { output, windows, padding } = windowsOf({ ...given, margins });
    const shapes = [output, image].map((extents) => [batch, ...extents, channels]);
    const [dy, x] = shapes.map((shape, i) => wholeNumbers(shape, i + 1));
    const dx = new Float64Array(x.length);
    const y = dy.map((slope, o) => {
      const all = windows[Math.floor(o / channels)].map(([, pixel]) => pixel * channels + (o % channels));
      // The first of equal maxima takes the gradient.
      const used = name === 'avgPool' ? all : [all.reduce((best, i) => (x[i] > x[best] ? i : best))];
      for (const i of used) dx[i] += slope / used.length;
      return used.reduce((sum, i) => sum + x[i], 0) / used.length;
    });
    const compute = () => {
      const pool = (x) => gw[name](x, size, strides, padding);
      const { value, grad } = gw.valueAndGrad(pool)(gw.tensor(x, shapes[1]), gw.tensor(dy, shapes[0]));
      return [value, grad];
    };
    return expectAll(compute, [y, dx], name === 'avgPool' ? 1e-5 : 0);
  });
}

for (const [kind, shape] of [
  ['short rows', fc.tuple(upTo(300), upTo(70), upTo(1))],
  ['long rows', fc.tuple(upTo(3), upTo(70_000), upTo(1))],
  ['few columns', fc.tuple(upTo(3), upTo(5000), upTo(9))],
  ['many columns', fc.tuple(upTo(2), upTo(70), upTo(1100))],
]) {
  const fields = { shape, layout, dtype: fc.constantFrom('float32', 'int32') };
  property(`reductions and argMax of ${kind}`, fields, ({ shape, layout, dtype }) => {
    const [outer, length, inner] = shape;
    const x = wholeNumbers(shape, 1, 200);
    const lines = range(outer * inner).map((at) =>
      new Float64Array(length).map((_, k) => x[(Math.floor(at / inner) * length + k) * inner + (at % inner)]),
    );
    const [sum, max, min] = [(a, b) => a + b, Math.max, Math.min].map((fold) =>
      lines.map((line) => line.reduce((a, b) => fold(a, b))),
    );
    const [argMax, argMin] = [max, min].map((best) => lines.map((line, i) => line.indexOf(best[i])));
    const expected = { sum, max, min, argMax, argMin };
    return expectAll(() => {
      const view = laidOut(layout, gw.tensor(x, shape)).cast(dtype);
      return Object.keys(expected).map((name) => view[name](1));
    }, Object.values(expected));
  });
}
