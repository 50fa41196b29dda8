// Linear algebra and FFTs at sizes that reach each kernel's variants and the blocking, held to what defines their results.

import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const { linalg } = gw;
const turned = (x) => x.swapAxes(-1, -2);
const random = (shape, seed = 97) => noise(shape, seed).tensor;
const expectSame = async (x, y, tolerance) => expectClose(x, await y.broadcastTo(x.shape).data(), tolerance);
const expectOrthonormal = (columns, tolerance) =>
  expectSame(columns.matMul(columns, true), gw.eye(columns.shape.at(-1)), tolerance);
const expectRising = async (x) =>
  expect(await x.index('...', '1:').greaterEqual(x.index('...', ':-1')).all().item()).toBeTruthy();

async function checkQr(a, tolerance, isFull) {
  const [q, r] = linalg.qr(a, isFull);
  await expectSame(q.matMul(r.triu()), a, tolerance);
  await expectOrthonormal(q, tolerance);
}

async function checkSvd(a, tolerance) {
  const [u, s, vh] = linalg.svd(a);
  await expectSame(u.mul(s.expandDims(-2)).matMul(vh), a, tolerance);
  await expectOrthonormal(u, tolerance);
  await expectOrthonormal(turned(vh), tolerance);
  await expectRising(s.neg());
}

async function checkEigh(a, tolerance) {
  const [values, vectors] = linalg.eigh(a.tril());
  await expectSame(vectors.mul(values.expandDims(-2)).matMul(vectors, false, true), a, tolerance);
  await expectOrthonormal(vectors, tolerance);
  await expectRising(values);
}

describe.each([
  [[1, 1], 'float32', 1e-6],
  [[70, 7, 7], 'float32', 1e-5],
  [[2, 37, 37], 'float32', 2e-5],
  [[131, 131], 'float32', 5e-5],
  ...(onCpu ? [[[2, 131, 131], 'float64', 1e-13]] : []),
])('%j in %s', (shape, dtype, tolerance) => {
  const square = () => random(shape).cast(dtype);
  const definite = () =>
    square()
      .matMul(square(), true)
      .add(gw.eye(shape.at(-1)));

  test('cholesky', async () => {
    const lower = linalg.cholesky(definite().tril());
    await expectSame(lower.matMul(lower.tril(), false, true), definite(), tolerance);
  });

  test('solve, with its transpose for the gradient, and slogdet', async () => {
    const [q] = linalg.qr(square());
    const [a, b] = [q.mul(gw.linspace(1, 3, shape.at(-1))), random([shape.at(-1), 70], 31).cast(dtype)];
    await expectSame(a.matMul(linalg.solve(a, b)), b, tolerance);
    const sides = b.broadcastTo(a.shape.with(-1, 70));
    await expectSame(a.matMul(gw.grad((x) => linalg.solve(a, x))(sides, sides), true), b, tolerance);
    const [sign, log] = linalg.slogdet(a.matMul(definite()).matMul(a, false, true).neg());
    await expectSame(sign, gw.scalar((-1) ** shape.at(-1)), 0);
    const scales = gw.linspace(1, 3, shape.at(-1)).cast(dtype);
    await expectSame(
      log,
      linalg.cholesky(definite()).diagonal().mul(scales).log().sum(-1).mul(2),
      10 * tolerance,
    );
  });

  test('qr', () => checkQr(square(), tolerance));
  test('svd', () => checkSvd(square(), tolerance));
  test('eigh', () => checkEigh(square().add(turned(square())), tolerance));
});

const hilbert = () => gw.range(1, 13).add(gw.range(0, 12).expandDims(1)).reciprocal();

describe.each(
  Object.entries({
    zeros: () => gw.zeros([5, 5]),
    ones: () => gw.ones([40, 40]),
    'the identity': () => gw.eye(6),
    'a Hilbert matrix': hilbert,
    'rank 3': () => random([41, 3]).matMul(random([41, 3]), false, true),
    'a row of zeros': () => hilbert().mul(gw.range(0, 12).mul(gw.range(0, 12).expandDims(1))),
    'tiny values': () => hilbert().mul(1e-28),
    'huge values': () => hilbert().mul(1e28),
  }),
)('%s', (_, make) => {
  test('qr', () => checkQr(make(), 1e-5));
  test('svd', () => checkSvd(make(), 1e-5));
  test('eigh', () => checkEigh(make(), 2e-5));
});

test.each([[[300, 35]], [[3, 50]], [[1, 4]]])('qr and svd of %j', async (shape) => {
  await checkQr(random(shape), 1e-5, true);
  await checkSvd(random(shape), 2e-5);
});

test('empty matrices give empty results', async () => {
  const shapesOf = (ys) => [ys].flat().map(({ shape }) => shape);
  for (const shape of [
    [0, 0],
    [0, 3, 3],
    [2, 0, 0],
  ]) {
    const [a, vector] = [gw.zeros(shape), shape.slice(0, -1)];
    for (const name of ['cholesky', 'inv', 'expm', 'pinv']) expect(linalg[name](a).shape).toEqual(shape);
    expect([linalg.qr(a), linalg.eigh(a), linalg.svd(a)].map(shapesOf)).toEqual([
      [shape, shape],
      [vector, shape],
      [shape, vector, shape],
    ]);
    expect([...(await linalg.det(a).data())]).toEqual(
      shape[0] === 2 ? [1, 1] : shape.length === 2 ? [1] : [],
    );
  }
  expect(await linalg.qr(gw.zeros([2, 0]), true)[0].array()).toEqual([
    [1, 0],
    [0, 1],
  ]);
  expect(await linalg.lstsq(gw.zeros([0, 2]), gw.zeros([0])).array()).toEqual([0, 0]);
  await gw.sync();
});

test('a singular or indefinite matrix fails late, and names the op', async () => {
  const singular = [
    [3, 6],
    [1, 2],
  ];
  await expectRejection(
    linalg
      .inv([
        [1, 2],
        [2, 4],
      ])
      .data(),
    'INVALID_ARGUMENT',
    /^inv: .*singular/,
  );
  await expectRejection(
    linalg
      .solve(
        [
          [3, 7],
          [3, 7],
        ],
        [1, 2],
      )
      .data(),
    'INVALID_ARGUMENT',
    /^solve: .*singular/,
  );
  await expectRejection(
    linalg
      .triangularSolve(
        [
          [1, 0],
          [1, 0],
        ],
        [1, 2],
      )
      .data(),
    'INVALID_ARGUMENT',
    /^triangularSolve: .*singular/,
  );
  for (const a of [
    [
      [1, 2],
      [2, 1],
    ],
    [
      [1, 1],
      [1, 1],
    ],
    [[NaN]],
    gw.eye(70).sliceUpdate([[-1]], [69, 69]),
  ])
    await expectRejection(
      linalg.cholesky(a).data(),
      'INVALID_ARGUMENT',
      /^cholesky: .*not positive definite/,
    );
  expect(await Promise.all(linalg.slogdet(gw.zeros([2, 2])).map((x) => x.item()))).toEqual([0, -Infinity]);
  await expectClose(linalg.lstsq(singular, [3, 1]), [0.2, 0.4]);
  expectThrow(() => linalg.inv(gw.ones([2, 3])), 'INVALID_ARGUMENT', /inv: .*square.*\[2, 3\]/);
  expectThrow(() => linalg.solve(gw.eye(2), [1, 2, 3]), 'INVALID_ARGUMENT', /solve: .*2 rows/);
});

test.each([NaN, Infinity])('%d ends every iteration, and spares the rest of the batch', async (bad) => {
  const a = gw.stack([gw.eye(3).sliceUpdate([[bad]], [2, 1]), gw.diag([1, 2, 3])]);
  for (const [y, wanted] of [
    [linalg.eigh(a)[0], [1, 2, 3]],
    [linalg.svd(a)[1], [3, 2, 1]],
    [linalg.expm(a).diagonal(), [1, 2, 3].map(Math.exp)],
  ]) {
    expect(await y.index(0).isFinite().all().item()).toBeFalsy();
    await expectClose(y.index(1), wanted);
  }
});

test('gradients at repeated values are finite, and right where they do not depend on the choice of vectors', async () => {
  const a = gw.diag([2, 2, 5]);
  await expectSame(gw.grad((x) => linalg.eigh(x)[0].square().sum())(a), a.mul(2));
  await expectClose(gw.grad((x) => linalg.eigh(x)[1].index(':', 2).square().sum())(a), range(9).fill(0));
  const weights = random([3, 3]);
  const polar = (x) => linalg.svd(x)[0].matMul(linalg.svd(x)[2]).mul(weights).sum();
  await expectSame(gw.grad(polar)(gw.eye(3)), weights.sub(turned(weights)).div(2));
});

test.each([1, 2, 3, 5, 8, 60, 97, 400, 2187, 6250, 2 ** 14, 10_007])(
  'fft of length %i is the sum that defines it',
  async (length) => {
    const { data, tensor } = noise([3, length, 2], 97);
    const x = gw.complex(...tensor.unstack(2));
    const bins = [...new Set(range(12).map((i) => (i * i * 7919 + i) % length))];
    const wanted = bins.flatMap((bin) =>
      [0, 1].map((part) =>
        range(length).reduce((sum, t) => {
          const angle = (-2 * Math.PI * ((bin * t) % length)) / length - (part * Math.PI) / 2;
          return (
            sum +
            data[2 * (2 * length + t)] * Math.cos(angle) -
            data[2 * (2 * length + t) + 1] * Math.sin(angle)
          );
        }, 0),
      ),
    );
    await expectClose(x.fft().index(2, bins), wanted, 2e-6);
    await expectClose(x.fft().ifft(), data, 5e-6);
  },
);
