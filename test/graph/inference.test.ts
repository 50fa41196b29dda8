import fc from 'fast-check';
import * as gw from 'gradwire';
import { Graph, Session } from 'gradwire/graph';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { running } from '../../src/core/engine.js';
import { SHAPE_RULES } from '../../src/graph/inference/rules/index.js';
import { PUBLIC_OPS, publicOp } from '../../src/graph/ops/public.js';
import { SIGNATURES } from '../../src/graph/ops/signatures.js';
import { useEngine } from '../support/engine.js';
import { expectThrow } from '../support/values.js';
import { buildable, graphOf } from './cases.js';

useEngine();

const RUNS = Number(process.env.GRADWIRE_RUNS || 100);

function shapesOf(op, shapes, attrs) {
  const graph = new Graph();
  const inputs = shapes.map((shape) => graph.placeholder('float32', shape));
  return graph.addNode(op, inputs, attrs).outputs.map(({ shape }) => shape);
}

const same = { strides: 2, pad: 'same' };

// prettier-ignore
test.each([
  ['MatMul', [[3, 2], [2, 4]], {}, [3, 4]],
  ['MatMul', [[3, 2], null], {}, [3, -1]],
  ['MatMul', [[-1, 2], [2, 4]], {}, [-1, 4]],
  ['MatMul', [null, null], {}, [-1, -1]],
  ['matMul', [[3, 2], [2, 4]], {}, [3, 4]],
  ['matMul', [[-1, 2], [2, 4]], {}, [-1, 4]],
  ['matMul', [[5, -1, 3], [4, -1]], { transposeA: true, transposeB: true }, [5, 3, 4]],
  ['matMul', [[3, 2], null], {}, null],
  ['add', [[-1, 1, -1], [4, 3]], {}, [-1, 4, 3]],
  ['add', [[-1], [1]], {}, [-1]],
  ['add', [[2], null], {}, null],
  ['relu', [[-1, 7]], {}, [-1, 7]],
  ['reshape', [null], { shape: [1, 6] }, [1, 6]],
  ['reshape', [[-1, 4]], { shape: [-1, 2] }, [-1, 2]],
  ['concat', [[-1, 2], [3, 5], null], { axis: 1 }, [3, -1]],
  ['concat', [[-1, 2], [3, 5]], { axis: -1 }, [3, 7]],
  ['stack', [[-1, 2], [3, -1]], { axis: 1 }, [3, 2, 2]],
  ['sum', [null], {}, []],
  ['mean', [[-1, 5, 6]], { axis: 1, keepDims: true }, [-1, 1, 6]],
  ['transpose', [[-1, 5, 6]], {}, [6, 5, -1]],
  ['conv2d', [[-1, 28, 28, 3], [5, 5, 3, 8]], { strides: 1, pad: 'valid' }, [-1, 24, 24, 8]],
  ['conv2d', [[2, -1, -1, -1], [5, 5, 3, 8]], same, [2, -1, -1, 8]],
  ['conv2d', [[1, -1, 9, 1], [-1, 3, 1, 1]], { strides: 1, pad: 'valid' }, [1, -1, 7, 1]],
  ['maxPool', [[-1, 28, -1, 3]], { filterSize: 2, ...same }, [-1, 14, -1, 3]],
  ['maxPool', [[1, -1, 4, 3]], { filterSize: 1, strides: 1000, pad: 'same' }, [1, -1, 1, 3]],
  ['image.resizeBilinear', [[-1, -1, -1, 3]], { size: [8, 9] }, [-1, 8, 9, 3]],
  ['attention', [[-1, 4, -1, 8], [-1, 2, -1, 8], [-1, 2, -1, 16]], {}, [-1, 4, -1, 16]],
  ['squeeze', [[-1, 1]], {}, null],
  ['stridedSlice', [[-1]], { begin: [0], end: [1] }, [-1]],
  ['shape', [[-1, -1, 2]], {}, [3]],
  ['shape', [null], {}, [-1]],
  ['transpose', [null], { perm: [1, 0] }, [-1, -1]],
  ['stridedSlice', [[4, -1, 5]], { begin: [0, 0], end: [0, 1], ellipsisMask: 1, shrinkAxisMask: 2 }, [4, -1]],
  ['einsum', [null, [3, 5]], { equation: 'ij,jk->ki' }, [5, -1]],
  ['attention', [null, [2, 1, -1, 8], null], {}, [2, -1, -1, -1]],
  ['losses.meanSquaredError', [null, null, null], {}, []],
  ['addN', [...new Array(50).fill(null), [2, -1]], {}, [2, -1]],
])('%s of %j with %j has shape %j', (op, shapes, attrs, expected) => {
  expect(shapesOf(op, shapes, attrs)).toEqual([expected]);
});

// prettier-ignore
test.each([
  ['add', [[2], [3]], {}, /node "add" \(add\): shapes \[2\] and \[3\] do not broadcast/],
  ['add', [[-1, 2], [3]], {}, /\[\?, 2\] and \[3\]/],
  ['matMul', [[-1, 2], [3, 4]], {}, /inner sizes differ/],
  ['concat', [[-1, 2], [-1, 3]], {}, /may differ only along axis 0/],
  ['reshape', [[-1, 4]], { shape: [6] }, /fills \[6\]/],
  ['conv2d', [[-1, 9, 9, 3], [3, 3, 4, 8]], same, /3 channels, but the filter takes 4/],
  ['conv2d', [[-1, 9, 9, 3], [3, 3, 3, 8]], { strides: 1, pad: 'sane' }, /"sane"/],
  ['sum', [[-1, 2]], { axis: 2 }, /axis 2 is out of range/],
  ['unstack', [[-1, 2]], {}, /setShape/],
  ['Relu', [[-1]], {}, /known sizes/],
  ['logicalNot', [null], {}, /expected a bool tensor/],
  ['gather', [null, null], {}, /indices must be int32/],
  ['gather', [null, null], { batchDims: 2 ** 30 }, /axis|rank/],
  ['layerNorm', [null], { epsilon: 'small' }, /epsilon must be a finite number/],
  ['attention', [[-1, 3, -1, 8], [-1, 2, -1, 8], null], {}, /must be a multiple/],
  ['einsum', new Array(9).fill(null), { equation: `${new Array(9).fill('...')}->z` }, /setShape/],
])('%s of %j with %j is refused', (op, shapes, attrs, message) => {
  expectThrow(() => shapesOf(op, shapes, attrs), 'INVALID_ARGUMENT', message);
});

test('a constant input gives a shape', () => {
  const graph = new Graph();
  const ints = (values) => graph.constant(values, { dtype: 'int32' });
  expect(graph.op('reshape', [graph.placeholder('float32'), ints([1, 6])]).shape).toEqual([1, 6]);
  expect(graph.op('fill', [ints([1, 1, 6]), graph.constant(5)]).shape).toEqual([1, 1, 6]);
  expectThrow(
    () => graph.op('fill', [graph.placeholder('int32', [3]), 5]),
    'INVALID_ARGUMENT',
    /shape must be/,
  );
});

test('setting a shape adds knowledge, never removes it, and is checked in each run', () => {
  const graph = new Graph();
  const y = graph.op('neg', [graph.placeholder('float32', null, { name: 'x' })]);
  expect(y.shape).toBe(null);
  for (const shape of [[2, -1], [2, 3], [-1, null], null]) y.setShape(shape);
  expect(y.shape).toEqual([2, 3]);
  expectThrow(() => y.setShape([2, 5]), 'INVALID_ARGUMENT', /"neg".*\[2, 3\] and \[2, 5\]/);
  expectThrow(
    () => new Session(graph).run(y, { x: [1] }),
    'INVALID_ARGUMENT',
    /"neg".*\[2, 3\], not float32 \[1\]/,
  );
});

test('building, storing and opening a graph start no engine', async () => {
  await gw.shutdown();
  for (const testCase of buildable.filter(({ error }) => !error)) {
    const { graph, inputs, outputs } = graphOf(testCase);
    graph.gradients(outputs, inputs);
    Graph.parse(await graph.serialize());
  }
  expect(running()).toBeUndefined();
});

const admits = (shape, real) =>
  shape === null ||
  (shape.length === real.length && shape.every((size, i) => size === -1 || size === real[i]));

const forget = (shape, choices) =>
  choices.next().value === 0 ? null : shape.map((size) => (choices.next().value < 3 ? -1 : size));

function expectAdmitted(outputs, expected) {
  expect(outputs.map(({ dtype }) => dtype)).toEqual(expected.map(({ dtype }) => dtype));
  outputs.forEach(({ shape }, i) => {
    expect(admits(shape, expected[i].shape), `${JSON.stringify(shape)} for [${expected[i].shape}]`).toBe(
      true,
    );
  });
}

const accepted = buildable.filter(({ error, steps }) => !error && steps.every(({ fn }) => fn !== 'unstack'));
const choices = fc.infiniteStream(fc.noBias(fc.nat(5)));

test.each(accepted)('the shapes of $name admit those of TensorFlow', (testCase) => {
  const property = fc.property(choices, (stream) =>
    expectAdmitted(graphOf(testCase, (shape) => forget(shape, stream)).outputs, testCase.expected),
  );
  fc.assert(property, { seed: 5, numRuns: Math.ceil(RUNS / 4) });
});

// prettier-ignore
const usesWithoutCase = [
  ...['step', 'conj', 'identity', 'clone', 'toFloat', 'toInt', 'toBool', 'flatten', 'shape'].map((op) => [op, [[2, 3]]]),
  ['dropout', [[2, 3, 4]], { rate: 0.5, noiseShape: [2, null, 1] }],
  ['moments', [[2, 3, 4]], { axis: [0, -1] }],
  ['multinomial', [[2, 3]], { numSamples: 5 }],
  ['moveAxis', [[2, 3, 4]], { from: -1, to: 1 }],
  ['losses.computeWeightedLoss', [[2, 3], [3]], { reduction: 0 }],
  ['losses.softmaxCrossEntropy', [[2, 4, 3], [2, 4, 3], [2, 1]], { reduction: 0 }],
  ['losses.cosineDistance', [[2, 4, 3], [2, 4, 3], [3]], { axis: 1, reduction: 0 }],
  ['erfc', [[2, 3]]],
  ['complex', [[2, 1], [3]]],
  ...['real', 'imag', 'angle'].map((op) => [op, [[2, 3]], null, 'complex64']),
  ...['bitwiseNot', 'invert'].map((op) => [op, [[2, 3]], null, 'uint8']),
  ...['bitwiseAnd', 'bitwiseOr', 'bitwiseXor', 'leftShift', 'rightShift'].map((op) => [op, [[2, 1], [3]], null, 'int64']),
  ...['uint8', 'int32', 'int64'].map((dtype) => ['bitcast', [[3, 2]], { dtype }]),
].map(([op, shapes, attrs, dtype = 'float32']) => ({ op, attrs, inputs: shapes.map((shape) => ({ dtype, shape })) }));

const allUses = [...accepted.flatMap((testCase) => graphOf(testCase).nodes), ...usesWithoutCase];

const sizes = fc.array(fc.option(fc.constantFrom(0, 1, 2, 3, 4, 6, 11), { freq: 2 }), {
  minLength: 9,
  maxLength: 9,
});

function outputsOf({ op, attrs }, specs) {
  const graph = new Graph();
  const inputs = specs.map(({ dtype, shape }) => graph.placeholder(dtype, shape));
  return graph.addNode(op, inputs, attrs).outputs;
}

test.each([...SHAPE_RULES.keys()].filter((op) => op !== 'unstack'))(
  'the rule of %s admits the real shapes at other sizes too, empty ones included',
  (op) => {
    const uses = fc.noBias(fc.constantFrom(...allUses.filter((node) => node.op === op)));
    const property = fc.property(uses, sizes, choices, (node, others, stream) => {
      const specs = node.inputs.map(({ dtype, shape }) => ({
        dtype,
        shape: shape.map((size) => others[size % 9] ?? size),
      }));
      let real;
      try {
        real = outputsOf(node, specs);
      } catch {
        fc.pre(false);
      }
      const partial = specs.map(({ dtype, shape }) => ({ dtype, shape: forget(shape, stream) }));
      expectAdmitted(outputsOf(node, partial), real);
    });
    fc.assert(property, { seed: 6, numRuns: RUNS });
  },
);

test('an op with no rule and no signature gives its dtypes and unknown shapes', () => {
  const graph = new Graph();
  const prepare = (op, shape) => publicOp('added', op).prepare([graph.placeholder('float32', shape)], {});
  const rowMaxima = (x) => [gw.max(x, 1), gw.argMax(x, 1)];
  const unknown = ['float32', 'int32'].map((dtype) => ({ dtype, shape: null }));
  expect(prepare(rowMaxima, [-1, 3]).outputs).toEqual(unknown);
  expect(prepare(rowMaxima, null).outputs).toEqual(unknown);
  expect(prepare(rowMaxima, [2, 3]).outputs.map(({ shape }) => shape)).toEqual([[2], [2]]);
  expectThrow(() => prepare((x) => gw.split(x, 2), [-1]), 'INVALID_ARGUMENT', /setShape/);
});

test('a graph has every op, with the names that the reference gives its parameters', () => {
  const page = readFileSync(resolve(import.meta.dirname, '../../docs/ops.md'), 'utf8').split(
    '## Ranked forms',
  )[0];
  const noNodes =
    /^(tensor|scalar|variable|setSeed|buffer|print|to|index|rand|unique|multiRNNCell|browser\..*|.*Async)$/;
  const documented = [...page.matchAll(/^\| `([\w.]+)\((.*?)\)`/gm)]
    .filter(([, name]) => !noNodes.test(name))
    .map(([, name, parameters]) => [name, parameters.match(/[a-z]\w*/gi)]);
  const own = [...SIGNATURES].map(([name, { parameters }]) => [
    name,
    [...new Set(parameters.map((each) => (each.isOption ? 'options' : each.name)))],
  ]);
  expect([...PUBLIC_OPS.keys()].sort()).toEqual(documented.map(([name]) => name).sort());
  expect(documented).toEqual(expect.arrayContaining(own));
});
