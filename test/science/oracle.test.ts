// Each function here has a twin in generate.py.

import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';
import expected from './expected.json' with { type: 'json' };

useEngine();

const { linalg, signal, spectral } = gw;
const turned = (x) => x.swapAxes(-1, -2);
const symmetric = (x) => x.add(turned(x)).div(2);
const parts = (z) => gw.stack([z.real(), z.imag()], -1);

function withSigns([q, r]) {
  const signs = r.diagonal().sign();
  return [q.mul(signs.expandDims(-2)), r.mul(signs.expandDims(-1))];
}

function svd(a) {
  const [u, s, vh] = linalg.svd(a);
  return [s, u.square(), vh.square(), u.matMul(vh)];
}

const withSquares = ([values, vectors]) => [values, vectors.square()];
const projection = (columns) => columns.matMul(columns, false, true);

// prettier-ignore
const FUNCTIONS = {
  cholesky: (a) => linalg.cholesky(symmetric(a)),
  solve: linalg.solve,
  'solve for a vector': linalg.solve,
  inv: linalg.inv,
  'lower triangle': (a, b) => linalg.triangularSolve(a, b),
  'transposed upper triangle': (a, b) => linalg.triangularSolve(a, b, { lower: false, transpose: true }),
  det: linalg.det,
  'det of a singular matrix': linalg.det,
  slogdet: linalg.slogdet,
  'qr of a tall matrix': (a) => withSigns(linalg.qr(a)),
  'qr of a wide matrix': (a) => withSigns(linalg.qr(a)),
  'what the full qr leaves out': (a) => projection(linalg.qr(a, true)[0].index(':', '2:')),
  gramSchmidt: linalg.gramSchmidt,
  eigh: (a) => withSquares(linalg.eigh(symmetric(a))),
  'svd of a tall matrix': svd,
  'svd of a wide matrix': svd,
  'svd of a square matrix': svd,
  pinv: (a) => linalg.pinv(a),
  'pinv at rank 2': (a, b) => linalg.pinv(a.matMul(b)),
  lstsq: (a, b) => linalg.lstsq(a, b),
  expm: linalg.expm,
  fft: (a, b) => parts(gw.complex(a, b).fft()),
  'ifft of a prime length': (a, b) => parts(gw.complex(a, b).ifft()),
  rfft: (a) => [a.rfft(), a.rfft(4), a.rfft(12)].map(parts),
  irfft: (a, b) => [null, 9].map((length) => gw.complex(a, b).irfft(length)),
  'fft2 and back': (a) => [parts(spectral.fft2(a)), parts(spectral.ifft2(a)), spectral.irfft2(spectral.rfft2(a).square())],
  stft: (a) => parts(signal.stft(a, 8, 3)),
  spreads: (a) => [a.variance(), a.std({ axis: 1, ddof: 1, keepDims: true }), a.variance([0, 2])],
  median: (a) => [a.median(), a.median(1, true), a.median({ axis: -1 })],
  logarithms: (a) => [a.log2(), a.log10()],
  lgamma: gw.lgamma,
  digamma: gw.digamma,
  triangles: (a) => [a.tril(), a.triu(1), a.diagonal({ offset: -1 }), a.diagonal({ offset: 1, axis1: 2, axis2: 0 }), a.trace()],
  taking: (a) => [a.takeAlongAxis([[[-1], [0]]], 1), a.repeat(2, 1), a.repeat([0, 3], { axis: 0 }), a.swapAxes(0, -1)],
  groupNorm: (x, gain, offset) => x.groupNorm(2, gain, offset),
  conv1dTranspose: (x, filter) => x.conv1dTranspose(filter, [2, 7, 2], 2, 1),
};

function functionFor(name) {
  const [, mode, paddingMode, corners] = name.split(' ');
  const f =
    FUNCTIONS[name] ??
    ((x, grid) => gw.image.gridSample(x, grid, { mode, paddingMode, alignCorners: corners === 'true' }));
  return (...xs) => [f(...xs)].flat();
}

const waves = ({ shape, size, dtype }, phase) =>
  gw.tensor(
    Array.from({ length: size }, (_, i) => Math.sin(i * 1.7 + phase)),
    shape,
    dtype,
  );
const along = (ys, phaseOf) => gw.addN(ys.map((y, i) => y.mul(waves(y, phaseOf(i))).sum()));

async function expectAll(tensors, wanted, tolerance) {
  for (const [i, { shape, values }] of wanted.entries()) {
    expect(tensors[i].shape).toEqual(shape);
    await expectClose(tensors[i], values, tolerance);
  }
}

// The spectra are complex64 whatever they are given.
const CASES = Object.keys(expected.differentiable).flatMap((name) => [
  [name, 'float32', 2e-5],
  ...(onCpu && !/fft|stft/.test(name) ? [[name, 'float64', 1e-11]] : []),
]);

describe.each(CASES)('%s in %s', (name, dtype, tolerance) => {
  const { inputs, outputs, gradients, second } = expected.differentiable[name];
  const f = functionFor(name);
  const loss = (...xs) => along(f(...xs), (i) => i);
  const given = () => inputs.map(({ shape, values }) => gw.tensor(values, shape, dtype));

  test('has its values and gradients', async () => {
    await expectAll(f(...given()), outputs, tolerance);
    await expectAll(gw.grads(loss)(given()), gradients, 10 * tolerance);
  });

  test.runIf(onCpu)('has them under jit, in forward mode and under vmap', async () => {
    using jitted = gw.jit(loss);
    await expectAll(gw.grads(jitted)(given()), gradients, 10 * tolerance);
    const directions = gradients.map(({ shape, values }) => gw.tensor(values, shape, dtype));
    await expectClose(
      gw.jvp(loss, given(), directions).tangent,
      await gw.addN(directions.map((x) => x.square().sum())).data(),
      10 * tolerance,
    );
    const pairs = given().map((x) => gw.stack([x.mul(1.5), x]));
    const lastOf = (ys) => ys.map((y) => y.index(1));
    await expectAll(lastOf(gw.vmap(f)(...pairs)), outputs, tolerance);
    await expectAll(lastOf(gw.grads((...xs) => gw.vmap(loss)(...xs))(pairs)), gradients, 10 * tolerance);
  });

  test.runIf(onCpu && second.length > 0)('has its second derivatives in both modes', async () => {
    await expectAll(
      gw.grads((...xs) => along(gw.grads(loss)(xs), () => 1))(given()),
      second,
      100 * tolerance,
    );
    await expectAll(
      gw.hvp(
        loss,
        given(),
        given().map((x) => waves(x, 1)),
      ),
      second,
      100 * tolerance,
    );
  });
});

test.each(Object.entries(expected.indexed))('index(%s) is as in NumPy', async (items, { shape, values }) => {
  const y = gw
    .range(0, 120)
    .reshape([2, 3, 4, 5])
    .index(...JSON.parse(`[${items.replaceAll("'", '"')}]`));
  expect([y.shape, [...(await y.data())]]).toEqual([shape, values]);
});

const { values } = expected;

test.each(['lgamma', 'digamma'])('%s keeps its digits over the range of floats', async (name) => {
  await expectClose(
    gw[name](values.wide).div(values[name]),
    values.wide.map(() => 1),
    1e-5,
  );
});

test('the windows and the mel filters are those of SciPy and of transformers', async () => {
  await expectClose(signal.hammingWindow(6), values.hamming);
  await expectClose(signal.hannWindow(5), values['odd hann']);
  await expectClose(signal.melFilters(4, 32, 8000, { lowest: 100, highest: 3800 }), values.htk);
  await expectClose(signal.melFilters(4, 32, 8000, { scale: 'slaney' }), values.slaney);
});
