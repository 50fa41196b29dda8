// A kernel whose registers spill to memory is many times too slow on a real GPU, and no software adapter shows it.
// Lavapipe saves each shader that it is given, and AMD's compiler is then asked about it.

import * as gw from 'gradwire';
import { loadWeights } from 'gradwire/io';
import { beforeAll, describe, expect, test } from 'vitest';
import { NormedProducts } from '../../src/ops/normed-products.js';
import { withFreshEngine } from '../support/engine.js';
import { FORMATS, ggufFile, randomBlocks } from '../support/gguf.js';
import { buildCompiler, statisticsOf } from './radv.js';
import { savedShaders } from './saved-shaders.js';

const withGradients =
  (f) =>
  (...xs) =>
    gw.valueAndGrads((...ys) =>
      f(...ys)
        .square()
        .sum(),
    )(xs);
const causal = (q, k, v) => gw.attention(q, k, v, { causal: true });
const strided = (x, filter) => x.conv2d(filter, 2, 'same');
const idsOf = (x) => x.max(-1).toInt();
const rowOps = (x) => [
  x.softmax(),
  gw.layerNorm(x),
  gw.rmsNorm(x),
  gw.sparseSoftmaxCrossEntropyWithLogits(idsOf(x), x),
];
const factorings = (a) => [gw.linalg.cholesky(a), gw.linalg.inv(a), gw.linalg.qr(a), gw.linalg.svd(a)];

// prettier-ignore
const FLOATS = {
  'matmul 2048': [withGradients(gw.matMul), [2048, 2048], [2048, 2048]],
  'one row by a matrix': [(a, b) => [a.matMul(b), a.matMul(b, false, true)], [1, 2048], [2048, 2048]],
  'four rows by a matrix': [(a, b) => [a.matMul(b), a.matMul(b, false, true)], [4, 2048], [2048, 2048]],
  'convolution': [withGradients(strided), [32, 28, 28, 128], [3, 3, 128, 256]],
  ...Object.fromEntries([64, 128, 256].flatMap((depth) => [
    [`attention at depth ${depth}`, [withGradients(causal), [1, 8, 2048, depth], [1, 4, 2048, depth], [1, 4, 2048, depth]]],
    [`decoding at depth ${depth}`, [causal, [1, 16, 1, depth], [1, 4, 2048, depth], [1, 4, 2048, depth]]],
  ])),
};

// prettier-ignore
const OTHERS = {
  'odd matmul': [withGradients(gw.matMul), [2047, 1021], [1021, 2045]],
  'convolution of three channels': [withGradients(strided), [8, 224, 224, 3], [7, 7, 3, 64]],
  'depthwise convolution and pooling': [withGradients((x, w) => x.depthwiseConv2d(w, 1, 'same').maxPool(3, 2, 'same').avgPool(2, 2, 'valid')), [8, 56, 56, 64], [3, 3, 64, 1]],
  ...Object.fromEntries([64, 768, 4096, 50_257].map((length) => [`rows of ${length}`, [rowOps, [128, length]]])),
  'reductions and scans': [(x) => [x.sum(), x.sum(0), x.max(1), x.argMax(2), x.cumsum(2), x.cumprod(0)], [64, 256, 256]],
  'moving': [(x) => [x.transpose(), x.pad([[1, 1], [2, 2]]), x.reverse(1)], [2048, 2048]],
  'sorting and indexing': [(x) => [x.topk(50), x.argSort(), gw.grad((y) => y.gather(idsOf(x)).square().sum())(x)], [32, 50_000]],
  'factorisations of one large matrix': [factorings, [256, 256]],
  'factorisations of many small ones': [factorings, [4096, 8, 8]],
  'Fourier transforms': [(a, b) => [a.rfft(), b.rfft()], [4096, 400], [2 ** 20]],
  'a long elementwise chain': [(x) => x.add(gw.randomNormal(x.shape)).gelu().pow(x).erf().div(x.tanh()).mod(x.sin()), [2 ** 22]],
};

/** One row, a prompt, its gradient, and a norm with its products. */
const withWeight = (w, row, rows) => [
  row.matMul(w, false, true),
  withGradients((x) => x.matMul(w, false, true))(rows),
  NormedProducts([row, row.flatten(), w, w, w], { epsilon: 1e-6, isGated: false }),
  NormedProducts([row, row.flatten(), w, w], { epsilon: 1e-6, isGated: true }),
];

const PACKED = Object.fromEntries(
  FORMATS.map((format) => [`products by ${format}`, [withWeight, format, [1, 1024], [512, 1024]]]),
);

async function shadersOf(options, dtype, [f, ...inputs]) {
  const inputOf = async (input) =>
    Array.isArray(input)
      ? gw.zeros(input, dtype)
      : (await loadWeights(ggufFile({ w: randomBlocks(input, [2048, 1024]) }))).w;
  const compile = async () => gw.jit(f).compile(await Promise.all(inputs.map(inputOf)));
  return (await savedShaders(() => withFreshEngine(options, compile))).map(statisticsOf);
}

const spills = ({ spilledBytes }) => spilledBytes > 0;

beforeAll(buildCompiler, 600_000);

/** Unless all are asked for, it keeps those that are nearest to spilling. */
const chosen = (work, nearest) =>
  Object.entries(work).filter(([name]) => process.env.GRADWIRE_SPILLS === 'all' || nearest.test(name));

describe.each([
  [
    'subgroup',
    'adapter',
    'float32',
    chosen(
      { ...FLOATS, ...OTHERS, ...PACKED },
      /matmul 2048|four rows|convolution$|depthwise|depth (128|256)|768|chain|q5_k/,
    ),
  ],
  ['workgroup', 'default', 'float32', chosen(FLOATS, /attention at depth 256/)],
  ['subgroup', 'adapter', 'float16', chosen(FLOATS, /attention at depth 256/)],
])('the %s kernels, at %s limits, in %s', (kernels, limits, dtype, work) => {
  test.for(work)('%s spills nothing', async ([, each], { annotate }) => {
    const shaders = await shadersOf({ kernels, limits }, dtype, each);
    await annotate(JSON.stringify(shaders));
    expect(shaders.length).toBeGreaterThan(0);
    expect(shaders.filter(spills)).toEqual([]);
  });
});

test('a spill is noticed, as in the attention that is meant for software adapters', async () => {
  const shaders = await shadersOf({ kernels: 'register' }, 'float32', FLOATS['decoding at depth 256']);
  expect(shaders.some(spills)).toBe(true);
});
