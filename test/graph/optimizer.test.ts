import * as gw from 'gradwire';
import { Graph, registerOptimizer, Session } from 'gradwire/graph';
import { expect, onTestFinished, test } from 'vitest';
import { costOf, onCpu, options, useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, expectThrow } from '../support/values.js';

useEngine();

const { device } = options;

function register(optimize, rest) {
  const remove = registerOptimizer({ device, optimize, ...rest });
  onTestFinished(remove);
  return remove;
}

const replacing = (op, by) => (item) =>
  item.graph.rewrite((node, inputs, graph) => (node.op === op ? by(graph, inputs) : undefined));

test('an optimizer needs a device and a function, and a device has one', () => {
  const optimize = () => {};
  expectThrow(() => registerOptimizer({ optimize }), 'FAILED_PRECONDITION', /needs a device/);
  expectThrow(() => registerOptimizer({ device }), 'FAILED_PRECONDITION', /needs an optimize function/);
  expectThrow(
    () => registerOptimizer({ device, optimize, passes: { remap: false } }),
    'INVALID_ARGUMENT',
    /"remap"/,
  );
  register(optimize);
  expectThrow(() => register(optimize), 'ALREADY_EXISTS', new RegExp(device));
});

test('only the optimizer of the device runs, once a trace, and sees fetches in order with their shapes', () => {
  const seen = [];
  register(() => void seen.push('other'), { device: onCpu ? 'webgpu' : 'cpu' });
  register(({ feeds, fetches }) => {
    seen.push(
      feeds.length,
      ...fetches.map(({ node, dtype, shape }) => [node.inputs[0].node.op, dtype, shape]),
    );
  });
  const f = gw.jit((x) => [x.add(x), x.less(0)]);
  for (let i = 0; i < 2; i++) f(gw.zeros([10, 1]));
  expect(seen).toEqual([1, ['Add', 'float32', [10, 1]], ['Less', 'bool', [10, 1]]]);
});

test('a pass is off if the optimizer or the function says so', async () => {
  let passes;
  const f = gw.jit((x) => x.exp().neg().abs(), { passes: { algebra: false } });
  const x = gw.tensor([1, 2]);
  const dispatches = async () => (await costOf(() => f(x).data())).dispatches;
  expect(await dispatches()).toBe(1);
  register((item) => void ({ passes } = item), { passes: { fusion: false } });
  expect(await dispatches()).toBe(3);
  expect(passes).toMatchObject({ fusion: false, algebra: false, deadCode: true });
});

test('a rewrite runs in jit and in sessions, until the optimizer is removed', async () => {
  const remove = register(replacing('Neg', (graph, [x]) => graph.op('mul', [x, graph.constant([10, 20])])));
  const [f, graph, x] = [gw.jit(gw.neg), new Graph(), gw.tensor([1, 2])];
  const y = graph.op('neg', [graph.constant(x)]);
  expect(await arraysOf([f(x), new Session(graph).run(y)])).toEqual([
    [10, 40],
    [10, 40],
  ]);
  remove();
  expect(await f(x).array()).toEqual([-1, -2]);
});

test('a copy of the graph keeps variables, draws, loops and checks as they were', async () => {
  const results = async () => {
    const w = gw.variable([1, 2]);
    const f = gw.jit((at) => {
      gw.scan((_, x) => (w.assignAdd(x.mul(gw.randomUniform([]))), [null]), null, [1, 2, 3]);
      w.assignAdd(w.gather(at));
      return w.gather(at).add(gw.randomNormal([2]));
    });
    gw.setSeed(1);
    const first = await f(gw.scalar(1, 'int32')).array();
    await expectRejection(f(gw.scalar(2, 'int32')).data(), 'INVALID_ARGUMENT', /^gather: /);
    return [first, await w.array(), await gw.min([3, 2, 5]).item()];
  };
  const expected = await results();
  register(({ graph }) => graph.rewrite(() => {}));
  expect(await results()).toEqual(expected);
});

test.each([
  ['no graph', () => 1, 'INVALID_ARGUMENT', /must give a Graph/],
  ['a graph without the feeds', () => new Graph(), 'NOT_FOUND', /"input_0"/],
  [
    'another dtype',
    replacing('Neg', (graph, [x]) => graph.op('toInt', [x])),
    'INVALID_ARGUMENT',
    /not int32/,
  ],
  ['a tensor', replacing('Neg', (graph) => graph.constant(gw.ones([2]))), 'INVALID_ARGUMENT', /plain values/],
  [
    'a placeholder',
    replacing('Neg', (graph) => graph.placeholder('float32')),
    'INVALID_ARGUMENT',
    /must be fed/,
  ],
  [
    'a random op',
    replacing('Neg', (graph, [x]) => graph.op('dropout', [x, 0.5])),
    'INVALID_ARGUMENT',
    /stateful/,
  ],
])('an optimizer that gives %s is refused', (_, optimize, code, message) => {
  register(optimize);
  expectThrow(() => gw.jit(gw.neg)(gw.tensor([1, 2])), code, message);
});

test("an optimizer's own error reaches the caller", () => {
  const error = new RangeError('no');
  register(() => {
    throw error;
  });
  expect(() => gw.jit(gw.neg)(gw.scalar(1))).toThrow(error);
});
