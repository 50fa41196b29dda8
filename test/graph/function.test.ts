import * as gw from 'gradwire';
import { Graph, GraphFunction, Session } from 'gradwire/graph';
import { adam } from 'gradwire/nn';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow } from '../support/values.js';
import { reopened, stored } from './cases.js';

useEngine();

const namesOf = (values) => values.map(({ name }) => name);

/** add = a + b, and total = add + c. */
function sums(names = ['a', 'b', 'c']) {
  const graph = new Graph();
  const [a, b, c] = names.map((name) => graph.placeholder('float32', null, { name }));
  graph.op('add', [graph.op('add', [a, b]), c], null, { name: 'total' });
  return graph;
}

const inputs = ['a', 'b', 'c'];

test('a function is cut out, stored, opened, and called directly or as an op', async () => {
  const f = await stored(sums().toFunction({ name: 'f', inputs, outputs: ['add', 'total'] }));
  expect(await arraysOf(f.call(2, 10, 3))).toEqual([12, 15]);
  const graph = new Graph();
  const { outputs } = graph.addNode(
    f,
    [2, 10, 3].map((value) => graph.constant(value)),
  );
  expect(await arraysOf(new Session(await reopened(graph)).run(namesOf(outputs)))).toEqual([12, 15]);
  expectThrow(() => f.call(1), 'INVALID_ARGUMENT', /^f: .*must be 3, not 1/);
});

test('outputs claim their names first, then inputs, then nodes', () => {
  const names = ['12 My-Arg', '123', 'ADD'];
  const f = sums(names).toFunction({ inputs: names, outputs: ['add', 'add'] });
  expect(namesOf(f.outputs)).toEqual(['add', 'add_0']);
  expect(namesOf(f.inputs)).toEqual(['my_arg', 'unknown', 'add_1']);
  const g = sums().toFunction({ inputs, outputs: ['add'] });
  expect(g.outputs[0].node.inputs[0].name).toBe('add_0');
  expect(namesOf(sums().toFunction({ inputs, outputs: ['add'], outputNames: ['a'] }).inputs)[0]).toBe('a_0');
});

test('the body may be a list, even an empty one, and an input may pass straight through', async () => {
  const graph = sums();
  const tail = graph.toFunction({ inputs: ['add', 'c'], outputs: ['total', 'c'], nodes: ['total'] });
  expect(await arraysOf(tail.call(1, 2))).toEqual([3, 2]);
  const swap = graph.toFunction({ inputs: ['a', 'b'], outputs: ['b', 'a'], nodes: [] });
  expect(await arraysOf(swap.call(1, 2))).toEqual([2, 1]);
});

test('a function captures nothing', () => {
  const graph = sums();
  graph.op('neg', ['a'], null, { controlInputs: ['b'] });
  graph.op('moments', ['a']);
  for (const [options, message, code = 'INVALID_ARGUMENT'] of [
    [{ inputs: ['a', 'a', 'b'], outputs: [] }, /"a" is given twice/],
    [{ inputs, outputs: ['add', 'total'], outputNames: ['x', 'x'] }, /one name twice/],
    [{ inputs, outputs: ['add'], outputNames: [] }, /must have 1 entry/],
    [{ inputs: ['a'], outputs: ['add'], nodes: ['add'] }, /"b", which node "add"/],
    [{ inputs: ['a', 'b'], outputs: ['add'] }, /"c".*among the inputs/],
    [{ inputs, outputs: ['total'], nodes: ['add'] }, /output "total" is neither/],
    [{ inputs: ['a'], outputs: ['neg'], nodes: ['neg'] }, /"b", a control input/],
    [{ inputs: ['moments'], outputs: [] }, /several outputs/],
    [{ inputs: [null], outputs: [] }, /not null/],
    [{ inputs, outputs: ['add:3'] }, /no output 3/, 'OUT_OF_RANGE'],
  ])
    expectThrow(() => graph.toFunction(options), code, message);
  expect(graph.toFunction({ inputs: ['a', 'b'], outputs: ['neg'], nodes: ['neg'] }).isStateful).toBe(false);
});

test('a body with a random op is stateful, and each call of it draws afresh', async () => {
  const [body, graph] = [new Graph(), new Graph()];
  const f = body.toFunction({ inputs: [], outputs: [body.op('randomUniform', [], { shape: [] })] });
  expect(f.isStateful).toBe(true);
  const calls = [graph.op(f), graph.op(f)];
  expect(new Set(await arraysOf([...new Session(graph).run(calls), ...f.call(), ...f.call()])).size).toBe(4);
});

test('adding a function again does nothing, and its name is its own', () => {
  const [graph, f] = [new Graph(), sums().toFunction({ name: 'f', inputs, outputs: [] })];
  graph.addFunction(f);
  graph.addFunction(f);
  expect([...graph.functions.keys()]).toEqual(['f']);
  expectThrow(
    () => graph.addFunction(sums().toFunction({ name: 'f', inputs, outputs: [] })),
    'ALREADY_EXISTS',
    /"f"/,
  );
});

test('a gradient function is set once, can be shared, and is stored', async () => {
  const x = gw.scalar(4);
  const [f, g] = [gw.square, gw.neg].map((op) => GraphFunction.trace(op, x));
  const [gradient, other] = [0, 1].map(() => GraphFunction.trace((x, dy) => x.mul(dy).mul(10), x, x));
  const slopeOf = (f) =>
    gw
      .grad((x) => f.call(x)[0])(x)
      .item();
  expect(await slopeOf(f)).toBe(8);
  for (const each of [f, f, g]) each.setGradient(gradient);
  expect([await slopeOf(f), await slopeOf(await stored(g))]).toEqual([40, 40]);
  expectThrow(() => f.setGradient(other), 'INVALID_ARGUMENT', /already/);
  expectThrow(() => other.setGradient(f), 'INVALID_ARGUMENT', /must be 3, not 1/);
  expectThrow(() => gradient.setGradient(other), 'FAILED_PRECONDITION', /in use/);

  const graph = new Graph();
  const source = graph.constant(4);
  expect(await new Session(graph).run(graph.gradients(graph.op(f, [source]), source)[0]).item()).toBe(40);
});

test('a traced function gives what the same code gives eagerly', async () => {
  const traced = (f, ...xs) => arraysOf(GraphFunction.trace(f, ...xs).call(...xs));
  expect(await traced((x) => x.add(x), gw.scalar(2))).toEqual([4]);
  expect(await traced((x) => x.matMul(x), gw.ones([2, 2]))).toEqual([
    [
      [2, 2],
      [2, 2],
    ],
  ]);
  expect(await traced((a, b) => [a.add(b), b.add(b)], gw.scalar(2), gw.scalar(3))).toEqual([5, 6]);
});

test('a trace has stable, unique names, and what it closes over as nodes', async () => {
  const [w, bias] = [gw.variable([1, 2], true, 'w'), gw.tensor([10, 20])];
  const f = gw.jit(({ x }, n) => x.mul(w).add(bias).add(n).mean());
  const [first, second] = [0, 1].map(() => GraphFunction.trace(f, { x: gw.ones([2]) }, 3));
  const names = 'input_0 w captured mul add add/Fill add_1 mean/Sum mean/Fill mean/Div mean/Reshape output_0';
  for (const { graph } of [first, second]) expect(namesOf(graph.nodes)).toEqual(names.split(' '));
  expect(first.graph.node('w').attrs.variable).toBe(w);
  expect(f.traceCount).toBe(1);
  bias.dispose();
  f.dispose();
  expect(await arraysOf(first.call([2, 2]))).toEqual([21]);
});

test('a stored training step goes on from the state that it was stored with', async () => {
  const [w, optimizer] = [gw.variable([1, 2], true, 'w'), adam({ learningRate: 0.1 })];
  const step = (x) => optimizer.minimize(() => w.mul(x).square().sum(), [w]);
  const x = gw.tensor([3, 4]);
  step(x);
  const graph = await reopened(GraphFunction.trace(step, x).graph);
  const session = new Session(graph);
  for (let i = 0; i < 3; i++) {
    session.run('output_0', { input_0: x });
    step(x);
  }
  await expectClose(graph.node('w').attrs.variable, await w.data());
});

test('a stored trace draws what the function would', async () => {
  const noisy = (x) =>
    gw.scan((sum) => [sum.add(gw.randomNormal([]))], x.dropout(0.5), undefined, { length: 3 })[0];
  const x = gw.ones([8]);
  const f = await stored(GraphFunction.trace(noisy, x));
  const twice = (run) => (gw.setSeed(3), arraysOf([run(x), run(x)].flat()));
  expect(await twice((x) => f.call(x))).toEqual(await twice(noisy));
});

test('stored branches and loops run, and keep their derivatives', async () => {
  const power = (x) =>
    gw.scan((product, k) => [product.mul(x).mul(gw.stopGradient(x.div(x))), k], 1, [0, 0, 0])[0];
  const f = await stored(
    GraphFunction.trace(
      (x) =>
        gw.cond(
          x.greater(0),
          () => power(x),
          () => x.neg(),
        ),
      gw.scalar(1),
    ),
  );
  const call = (x) => f.call(x)[0];
  expect(await arraysOf([call(2), gw.grad(call)(gw.scalar(2)), gw.grad(call)(gw.scalar(-2))])).toEqual([
    8, 12, -1,
  ]);
  const [dx] = f.graph.gradients(f.outputs, f.inputs);
  expect(await new Session(await reopened(f.graph)).run(dx.name, { input_0: 2 }).item()).toBe(12);

  const count = gw.variable(0, true, 'count');
  const grow = (x) =>
    gw.whileLoop(
      (y) => y.less(100),
      (y) => (count.assignAdd(1), y.mul(x)),
      x,
    );
  const g = await stored(GraphFunction.trace(grow, gw.scalar(3)));
  expect(await arraysOf([...g.call(3), g.graph.node('count').attrs.variable, count])).toEqual([243, 4, 0]);
});

test('a traced kernel never trusts an offset that is fed', async () => {
  const update = (x, at) => gw.sliceUpdate(x, [9, 9], at);
  const { graph } = GraphFunction.trace(update, gw.zeros([4]), gw.scalar(0, 'int32'));
  const shift = graph.nodes.find(({ op }) => op === 'SliceUpdate').inputs[2].name;
  const run = (at) => new Session(graph).run('output_0', { input_0: [1, 2, 3, 4], [shift]: at });
  expect(await run(2).array()).toEqual([1, 2, 9, 9]);
  await expectRejection(run(3).array(), 'INVALID_ARGUMENT', /offset 3 is out of range/);
});
