import { buildSync } from 'esbuild';
import * as gw from 'gradwire';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { BOARD_BYTES, Crew } from '../../src/devices/cpu/crew.js';
import { withFreshEngine } from '../support/engine.js';
import { expectRejection, expectThrow, range } from '../support/values.js';

const normal = (...shape) => gw.randomNormal(shape, 0, 1, 'float32', shape.length + shape[0]);
const indices = (count, bound) => gw.randomUniformInt([count], 0, bound, 1);

function withGradients(f, ...inputs) {
  const { value, grads } = gw.valueAndGrads((...xs) => f(...xs).sin())(inputs);
  return [value, ...grads];
}

/** Each is large enough to be cut into many slices. */
const WORK = {
  random: () => [normal(300_001), gw.truncatedNormal([300_001], 0, 1, 'float32', 1)],
  elementwise: () => withGradients((x, y) => x.transpose().mul(y).gelu(), normal(701, 503), normal(701)),
  angles: () => [normal(300_001).mul(12_000).cos()],
  matMul: () => withGradients(gw.matMul, normal(301, 523), normal(523, 267)),
  thinMatMul: () => withGradients(gw.matMul, normal(1, 1001), normal(1001, 1003)),
  deepMatMul: () => withGradients(gw.matMul, normal(2, 9, 30_001), normal(30_001, 11)),
  packedMatMul: () =>
    [1, 3, 40].map((rows) => normal(rows, 1024).matMul(normal(1003, 1024).quantize('q4_0'), false, true)),
  conv2d: () => withGradients((x, w) => x.conv2d(w, 2, 'same'), normal(9, 31, 29, 7), normal(3, 3, 7, 19)),
  depthwise: () =>
    withGradients((x, w) => x.depthwiseConv2d(w, 1, 'same'), normal(9, 31, 29, 13), normal(3, 3, 13, 1)),
  pools: () =>
    [gw.maxPool, gw.avgPool].flatMap((pool) =>
      withGradients((x) => pool(x, 3, 2, 'same'), normal(9, 61, 59, 13)),
    ),
  folds: () =>
    [null, 0, 1].flatMap((axis) => ['sum', 'argMax', 'cumsum'].map((name) => normal(1003, 1001)[name](axis))),
  rows: () => [gw.softmax, gw.logSoftmax, gw.layerNorm].flatMap((f) => withGradients(f, normal(701, 503))),
  attention: () =>
    withGradients(gw.attention, normal(2, 4, 131, 24), normal(2, 2, 151, 24), normal(2, 2, 151, 24).cos()),
  gather: () => withGradients((x) => x.gather(indices(20_001, 301)), normal(301, 37)),
  longSums: () => [
    gw.unsortedSegmentSum(normal(20_001, 37), indices(20_001, 9), 9),
    normal(4, 40, 20_001).matMul(normal(20_001, 41)),
    normal(1, 5001).matMul(normal(5001, 301)),
    ...withGradients((x) => x.avgPool(23, 1, 'same'), normal(5, 25, 24, 3)),
  ],
  factors: () => [
    gw.linalg.inv(normal(301, 9, 9)),
    ...gw.linalg.svd(normal(301, 9, 7)),
    ...gw.linalg.qr(normal(3, 150, 70)),
  ],
  fourier: () => [normal(301, 400).rfft(), normal(2 ** 17).rfft()],
  sort: () => [normal(31, 5003).argSort(), normal(200_003).sort()],
};

async function digestOf(tensors) {
  const hash = createHash('sha256');
  for (const tensor of tensors) hash.update(await tensor.data());
  gw.dispose(tensors);
  return hash.digest('hex');
}

test('1, 2 and 5 threads give the same bits', async () => {
  const digestsWith = (threads) =>
    withFreshEngine({ threads }, async (info) => {
      expect(info.threads).toBe(threads);
      const digests = {};
      for (const [name, work] of Object.entries(WORK)) digests[name] = await digestOf(gw.tidy(work));
      return digests;
    });
  const alone = await digestsWith(1);
  for (const threads of [2, 5]) expect(await digestsWith(threads)).toEqual(alone);
});

test('a bad index is found in whichever slice it lies', () =>
  withFreshEngine({ threads: 5 }, async () => {
    const table = normal(10, 16);
    for (const at of [0, 123_456, 299_999]) {
      const bad = table.gather(new Int32Array(300_000).with(at, 10 + at));
      await expectRejection(bad.sum().item(), 'INVALID_ARGUMENT', new RegExp(`the index ${10 + at} `));
    }
    expect(await table.gather(new Int32Array(300_000)).isFinite().all().item()).toBe(1);
  }));

/** A module with no code but `(func (export "trap") unreachable)`. */
const TRAPPING = Buffer.from('0061736d0100000001040160000003020100070801047472617000000a05010300000b', 'hex');

/** A crew of real threads. Their kernel counts each visit of a unit, and `map` then traps if its argument is set. */
async function startCrew(followers) {
  const [board, tally] = [BOARD_BYTES, 4096].map((bytes) => new SharedArrayBuffer(bytes));
  const contents = `
    import { parentPort, workerData } from 'node:worker_threads';
    import { Crew } from './crew.ts';
    const { trap } = new WebAssembly.Instance(new WebAssembly.Module(workerData.binary)).exports;
    const visits = new Int32Array(workerData.tally);
    const map = (first, end, fails) => {
      for (let unit = first; unit < end; unit++) Atomics.add(visits, unit, 1);
      if (fails) trap();
    };
    parentPort.postMessage('ready');
    new Crew(workerData, { map }).follow();`;
  const stdin = { contents, resolveDir: resolve(import.meta.dirname, '../../src/devices/cpu') };
  const [{ text }] = buildSync({ stdin, bundle: true, platform: 'node', write: false }).outputFiles;
  const workerData = { board, tally, binary: TRAPPING };
  const workers = range(followers).map(() => new Worker(text, { eval: true, execArgv: [], workerData }));
  onTestFinished(() => Promise.all(workers.map((worker) => worker.terminate())));
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  return { board, visits: new Int32Array(tally) };
}

test('a crew does each unit of each job exactly once, roused or not', async () => {
  const { board, visits } = await startCrew(4);
  const map = (first, end) => range(end - first).forEach((i) => Atomics.add(visits, first + i, 1));
  const crew = new Crew({ board }, { map });
  for (let job = 0; job < 3000; job++) {
    const units = 2 + (job % 997);
    if (job % 3 === 0) crew.rouse();
    crew.lead('map', units, Math.min(units, 2 + (job % 39)), [0]);
    expect(visits.findIndex((count, unit) => count !== Number(unit < units))).toBe(-1);
    visits.fill(0);
  }
});

test('a trap in a pool thread is an error', async () => {
  const { board, visits } = await startCrew(2);
  // The leader never traps, and holds its slice until a pool thread has taken one.
  const map = () => {
    while (!visits.some((_, unit) => Atomics.load(visits, unit)));
  };
  const crew = new Crew({ board }, { map });
  expectThrow(() => crew.lead('map', 8, 8, [1]), 'INTERNAL', /a CPU thread failed in the kernel map/);
});
