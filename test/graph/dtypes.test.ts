import * as gw from 'gradwire';
import { Graph, GraphFunction, registerOptimizer, Session } from 'gradwire/graph';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { running } from '../../src/core/engine.js';
import { SAMPLES } from '../support/dtype-samples.js';
import { options, useEngine } from '../support/engine.js';
import { arraysOf, expectThrow } from '../support/values.js';
import { reopened, stored } from './cases.js';

useEngine();

const fixture = (name) => readFileSync(resolve(import.meta.dirname, name), 'utf8');
const dataOf = (tensors) => Promise.all(tensors.map((x) => x.data()));

test.each(SAMPLES)('$dtype is stored as its bytes, and fed and fetched exactly', async (sample) => {
  const { dtype, values, reversed, bytes, tensor } = sample;
  const graph = new Graph();
  graph.constant(tensor(), { name: 'c' });
  graph.variable(gw.variable(tensor(), false), { name: 'v' });
  const x = graph.placeholder(dtype, [-1], { name: 'x' });
  expect(graph.op('reverse', [x], null, { name: 'y' })).toMatchObject({ dtype, shape: [-1] });

  const { nodes, variables } = JSON.parse(await graph.serialize());
  const expected = { dtype, shape: [3], data: bytes.toString('base64') };
  expect([nodes[0].attrs.value.$tensor, variables[0].value]).toEqual([expected, expected]);
  const feeds = { x: dtype === 'complex64' ? tensor() : values };
  const results = new Session(await reopened(graph)).run(['c', 'v', 'y'], feeds);
  expect(await dataOf(results)).toEqual([values, values, reversed]);
});

test.each(SAMPLES)('a traced function of $dtype is stored whole', async ({ tensor, values, reversed }) => {
  const captured = tensor();
  const f = (x, flag) => [
    gw.cond(
      flag,
      () => x.reverse(),
      () => captured,
    ),
    tensor(),
  ];
  const loaded = await stored(GraphFunction.trace(f, captured, gw.scalar(true)));
  expect(await dataOf(loaded.call(captured, true))).toEqual([reversed, values]);
  expect(await dataOf(loaded.call(captured, false))).toEqual([values, values]);
});

test('version 1 took four bytes for a bool, and still opens', async () => {
  const results = new Session(Graph.parse(fixture('version-1-bools.json'))).run(['a', 'b', 'xor']);
  expect(await arraysOf(results)).toEqual([
    [1, 0, 1],
    [0, 0, 1],
    [1, 0, 0],
  ]);
});

// Never write this file again: it stands for those that users have stored.
test('a file of version 2 opens and runs', async () => {
  const session = new Session(Graph.parse(fixture('version-2.json')));
  expect(await dataOf(session.run(SAMPLES.map(({ dtype }) => dtype)))).toEqual(
    SAMPLES.map(({ values }) => values),
  );
  expect(await session.run('sum').array()).toEqual([2n ** 53n, 2n ** 53n + 1n, 2n ** 53n + 8n]);
});

test.each([
  [1, { $tensor: { dtype: 'bool', shape: [1], data: 'AAEAAA==' } }, /other than 0 and 1/],
  [2, { $tensor: { dtype: 'bool', shape: [1], data: 'Ag==' } }, /other than 0 and 1/],
  [2, { $tensor: { dtype: 'bool', shape: [1], data: 'AQAAAA==' } }, /takes 1 bytes, but has 4/],
  [2, { $bigint: '1.5' }, /stands for no value/],
  [2, { $bigint: 1 }, /stands for no value/],
])('version %i refuses %j', (version, value, message) => {
  const nodes = [{ name: 'c', op: 'Const', attrs: { value } }];
  const json = JSON.stringify({ format: 'gradwire-graph', version, nodes });
  expectThrow(() => Graph.parse(json), 'INVALID_ARGUMENT', message);
});

test('a bigint keeps every digit, as an attribute, an input and a constant', async () => {
  const [graph, large] = [new Graph(), 2n ** 62n + 1n];
  const x = graph.placeholder('int64', [-1], { name: 'x' });
  const int64 = (values) => graph.constant(values, { dtype: 'int64' });
  const ys = [
    graph.op('fill', [], { shape: [2], value: large, dtype: 'int64' }),
    graph.op('fill', [int64([1n]), int64(large)], { dtype: 'int64' }),
    graph.op('pad', [x], { paddings: [[1, 0]], constantValue: large }),
    graph.op('oneHot', [x], { depth: 2, onValue: large, offValue: -1n, dtype: 'int64' }),
    graph.op('add', [x, large]),
  ];
  const results = new Session(await reopened(graph)).run(
    ys.map(({ name }) => name),
    { x: [1n] },
  );
  expect(await arraysOf(results)).toEqual([
    [large, large],
    [large],
    [large, 1n],
    [[-1n, large]],
    [large + 1n],
  ]);
});

// prettier-ignore
test.each([
  ['add', [['int8', [-1]], ['uint8', [2, 1]]], {}, 'int16', [2, -1]],
  ['mul', [['float16', null]], { b: 2 }, 'float16', null],
  ['matMul', [['float64', [-1, 2]], ['float32', [2, 3]]], {}, 'float64', [-1, 3]],
  ['cast', [['int32', [2]]], { dtype: 'float64' }, 'float64', [2]],
  ['erfc', [['bfloat16', [-1, 2]]], {}, 'bfloat16', [-1, 2]],
  ['complex', [['float32', [-1]], ['float32', [3, 1]]], {}, 'complex64', [3, -1]],
  ['angle', [['complex64', [-1]]], {}, 'float32', [-1]],
  ['rightShift', [['uint32', [-1]]], { b: 1 }, 'uint32', [-1]],
  ['bitcast', [['float32', null]], { dtype: 'int32' }, 'int32', null],
  ['bitcast', [['int64', [-1]]], { dtype: 'uint16' }, 'uint16', [-1, 4]],
  ['bitcast', [['uint8', [5, -1]]], { dtype: 'float32' }, 'float32', [5]],
])('%s of %j with %j gives %s %j, and starts no engine', async (op, specs, attrs, dtype, shape) => {
  if (specs.flat().includes('float64') || dtype === 'float64') await gw.shutdown();
  const [graph, engine] = [new Graph(), running()];
  const inputs = specs.map((spec) => graph.placeholder(...spec));
  expect(graph.op(op, inputs, attrs)).toMatchObject({ dtype, shape });
  expect(running()).toBe(engine);
});

test('a node that its dtypes do not fit is refused', () => {
  const graph = new Graph();
  const [bytes, z] = [graph.placeholder('uint8', [-1, 3]), graph.placeholder('complex64', [2])];
  expectThrow(() => graph.op('bitcast', [bytes], { dtype: 'int32' }), 'INVALID_ARGUMENT', /last axis of 4/);
  expectThrow(() => graph.op('floor', [z]), 'INVALID_ARGUMENT', /complex64/);
  expectThrow(() => graph.op('Less', [z, z]), 'INVALID_ARGUMENT', /cannot take complex64/);
  expectThrow(() => new Session(graph).run(bytes, { Placeholder: [[1, 2, 256]] }), 'INVALID_ARGUMENT', /256/);
});

test.each(['float16', 'bfloat16', 'float64'])(
  'a gradient through a cast is %s, as its source',
  async (dtype) => {
    const graph = new Graph();
    const w = graph.variable(gw.variable(gw.tensor([1.5, -2], null, dtype)));
    const [dw] = graph.gradients(graph.op('square', [graph.op('toFloat', [w])]), w);
    const step = new Session(graph).run(graph.op('assignSub', [w, dw]));
    expect([dw.dtype, step.dtype, await step.array()]).toEqual([dtype, dtype, [-1.5, 2]]);
  },
);

test('a gradient flows through complex numbers, and none through a bitcast', async () => {
  const graph = new Graph();
  const z = graph.constant(gw.complex([3], [4]));
  // |z|^2 has the slope 2 x along the real part, and 2 y along the imaginary one.
  const [dz] = graph.gradients(graph.op('real', [graph.op('mul', [z, graph.op('conj', [z])])]), z);
  expect(await new Session(graph).run(dz).array()).toEqual([6, 8]);
  expect(graph.gradients(graph.op('bitcast', [z], { dtype: 'float32' }), z)).toEqual([null]);
});

test('float64 is computed as that beside float32, in a run, a call and a partial run', async () => {
  const graph = new Graph();
  const x = graph.placeholder('float32', [-1], { name: 'x' });
  const tiny = graph.constant([1e-10], { dtype: 'float64' });
  const sum = graph.op('add', [graph.op('abs', [x]), tiny]);
  const y = graph.op('sub', [sum, 1]);
  const f = graph.toFunction({ inputs: [x], outputs: [y] });
  const session = new Session(graph);
  const run = session.partialRun({ feeds: [x], fetches: [sum, y] });
  run.run(sum, { x: [-1] });
  const results = [
    session.run(y, { x: [-1] }),
    ...f.call([-1]),
    session.run(graph.op(f, [x]), { x: [1] }),
    run.run(y),
  ];
  expect(await arraysOf(results)).toEqual(new Array(4).fill([1 + 1e-10 - 1]));
});

test("a user's pass sees the dtypes, and its result keeps them", async () => {
  const seen = [];
  const optimize = ({ graph, fetches }) => (
    seen.push(...fetches.map(({ dtype }) => dtype)),
    graph.rewrite(() => {})
  );
  onTestFinished(registerOptimizer({ device: options.device, optimize }));
  const f = gw.jit((half, whole) => [half.matMul(half), whole.add([2n ** 60n, 1n])]);
  const results = f(gw.tensor([[3]], null, 'float16'), gw.tensor([1, 2], null, 'int64'));
  expect(await arraysOf(results)).toEqual([[[9]], [2n ** 60n + 1n, 3n]]);
  expect(seen).toEqual(['float16', 'int64']);
});
