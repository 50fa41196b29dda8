import * as gw from 'gradwire';
import { Graph, GraphFunction, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectThrow, range } from '../support/values.js';
import { reopened } from './cases.js';

useEngine();

function cube() {
  const graph = new Graph();
  const x = graph.placeholder('float32', [-1], { name: 'x' });
  return { graph, x, y: graph.op('mul', [graph.op('square', [x]), x], null, { name: 'y' }) };
}

test('gradients go under gradients/, then gradients_1/, and they nest', async () => {
  const { graph, x, y } = cube();
  const [first] = graph.gradients(y, x);
  const [second] = graph.gradients(first, x);
  const [third] = graph.gradients(second, x, { prefix: 'third' });
  const all = [first, second, third];
  expect(all.map(({ name }) => name.split('/')[0])).toEqual(['gradients', 'gradients_1', 'third']);
  expect(first.shape).toEqual([-1]);
  expect(await arraysOf(new Session(graph).run(all, { x: [5] }))).toEqual([[75], [30], [6]]);
  expectThrow(() => graph.gradients(y, x, { prefix: 'third' }), 'INVALID_ARGUMENT', /"third" is in use/);
  expectThrow(
    () => graph.gradients(y, x, { outputGradients: [graph.constant(1)] }),
    'INVALID_ARGUMENT',
    /\[\?\]/,
  );
});

test('a gradient survives JSON, an import and a cut', async () => {
  const { graph, x, y } = cube();
  const [{ name }] = graph.gradients(y, x);
  const outer = new Graph();
  outer.import(await reopened(graph), { prefix: 'a' });
  const f = outer.toFunction({ inputs: ['a/x'], outputs: [`a/${name}`] });
  expect(await arraysOf(f.call([1, 2]))).toEqual([[3, 12]]);
});

test('a source with no path gets null, and nothing is multiplied by a gradient that is absent', async () => {
  const { graph, x, y } = cube();
  const other = graph.placeholder('float32', []);
  expect(graph.gradients(y, [other])).toEqual([null]);
  expect(graph.gradients(graph.op('stopGradient', [y]), [x])).toEqual([null]);
  const steps = graph.op('add', [graph.op('floor', [graph.op('sqrt', [x])]), x]);
  expect(await new Session(graph).run(graph.gradients(steps, x)[0], { x: [0] }).array()).toEqual([1]);
});

test('a gradient sees the draws of the forward pass, in another step of a partial run too', async () => {
  const source = new Graph();
  const x = source.placeholder('float32', [64], { name: 'x' });
  const [{ name }] = source.gradients(source.op('dropout', [x], { rate: 0.5 }, { name: 'y' }), x);
  const graph = new Graph();
  graph.op('randomNormal', [], { shape: [] });
  graph.import(source);
  const [session, feeds] = [new Session(await reopened(graph)), { x: gw.ones([64]) }];

  const [y, dx] = await arraysOf(session.run(['y', name], feeds));
  expect(new Set(y)).toEqual(new Set([0, 2]));
  expect(dx).toEqual(y);
  const run = session.partialRun({ feeds: ['x'], fetches: ['y', name] });
  const next = await run.run('y', feeds).array();
  expect(next).not.toEqual(y);
  expect(await run.run(name).array()).toEqual(next);
});

test('gradient descent on a variable runs as a target', async () => {
  const [graph, w] = [new Graph(), gw.variable([1, 2])];
  const weights = graph.variable(w);
  const read = graph.op('readVariable', [weights]);
  const [dw] = graph.gradients(graph.op('squaredDifference', [read], { b: [3, 6] }), weights);
  const targets = [graph.op('assignSub', [weights, graph.op('mul', [dw, 0.25])])];
  const session = new Session(graph);
  for (const expected of [
    [2, 4],
    [2.5, 5],
  ]) {
    session.run([], null, { targets });
    expect(await w.array()).toEqual(expected);
  }
});

test('symbolic gradients take no more kernels than a tape under jit', async () => {
  const graph = new Graph();
  const [a, b] = ['a', 'b'].map((name) => graph.placeholder('float32', [8, 8], { name }));
  const y = graph.op('logSumExp', [
    graph.op('softmax', [graph.op('matMul', [graph.op('matMul', [a, b]), b])]),
  ]);
  const [fetches, session] = [[y, ...graph.gradients(y, [a, b])], new Session(graph)];
  const taped = gw.jit((...xs) =>
    gw.valueAndGrads((a, b) => a.matMul(b).matMul(b).softmax().logSumExp())(xs),
  );
  const [x, w] = [0, 1].map(() => gw.tensor(range(64), [8, 8]));
  const dispatchesOf = async (run) => (await costOf(() => (run(), gw.sync()))).dispatches;
  expect(await dispatchesOf(() => session.run(fetches, { a: x, b: w }))).toBeLessThanOrEqual(
    await dispatchesOf(() => taped(x, w)),
  );
});

test('a traced customGrad keeps its rule, and a call that uses variables is refused', async () => {
  const triple = gw.customGrad((x) => ({ value: x.mul(2), gradFunc: (dy) => dy.mul(3) }));
  const { graph, inputs, outputs } = GraphFunction.trace((x) => triple(x), gw.scalar(1));
  expect(await new Session(graph).run(graph.gradients(outputs, inputs)[0], { input_0: 1 }).item()).toBe(3);

  const w = gw.variable(2);
  const call = graph.op(
    GraphFunction.trace((x) => x.mul(w), gw.scalar(1)),
    inputs,
  );
  expectThrow(() => graph.gradients(call, inputs), 'UNIMPLEMENTED', /uses variables/);
});
