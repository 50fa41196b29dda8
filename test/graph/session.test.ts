import * as gw from 'gradwire';
import { Graph, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, expectThrow, range } from '../support/values.js';

useEngine();

test('a session runs feeds and fetches, and nodes that were added after it', async () => {
  const graph = new Graph();
  const feed = graph.placeholder('int32', [], { name: 'feed' });
  const sum = graph.op('add', [feed, graph.constant(2, { dtype: 'int32' })]);
  const session = new Session(graph);
  expect(await session.run(sum, { feed: 3 }).item()).toBe(5);
  expect(await session.run(graph.op('neg', [sum]), new Map([[feed, 7]])).item()).toBe(-9);
});

/** (A + 2) + B */
function twoSteps() {
  const graph = new Graph();
  const [a, b] = ['A', 'B'].map((name) => graph.placeholder('float32', null, { name }));
  graph.op('add', [graph.op('add', [a, 2], null, { name: 'plus2' }), b], null, { name: 'plusB' });
  return new Session(graph);
}

test('results are nested as the fetches are, and each can be disposed by itself', async () => {
  const { one, more } = twoSteps().run({ one: 'plus2', more: ['plus2:0', 'A'] }, { A: 1 });
  one.dispose();
  expect(await arraysOf(more)).toEqual([3, 1]);
});

test('any value can be fed, and what only it needs is pruned', async () => {
  expect(await twoSteps().run('plusB', { plus2: 10, B: 4 }).item()).toBe(14);
});

test('a missing, misshapen or repeated feed is named, and leaves no tensor behind', () => {
  const graph = new Graph();
  const y = graph.op('neg', [graph.placeholder('int32', [-1, 2], { name: 'x' })]);
  const [session, floats] = [new Session(graph), gw.zeros([1, 2])];
  const before = gw.memory().numTensors;
  for (const [feeds, code, message] of [
    [{}, 'INVALID_ARGUMENT', /"x".*must be fed, with int32 \[\?, 2\]/],
    [{ x: [[1, 2, 3]] }, 'INVALID_ARGUMENT', /"x".*\[\?, 2\], not int32 \[1, 3\]/],
    [{ x: floats }, 'INVALID_ARGUMENT', /"x".*not float32/],
    [{ x: [[1, 2.5]] }, 'INVALID_ARGUMENT', /"x".*2.5/],
    [{ x: [[1, 2]], 'x:0': [[1, 2]] }, 'INVALID_ARGUMENT', /"x" is fed twice/],
    [{ z: 1 }, 'NOT_FOUND', /"z"/],
    [[1], 'INVALID_ARGUMENT', /object or a Map/],
  ])
    expectThrow(() => session.run(y, feeds), code, message);
  expect(gw.memory().numTensors).toBe(before);
});

test('a failure at the real sizes, or on the device, names its node', async () => {
  const session = twoSteps();
  expectThrow(
    () => session.run('plusB', { A: [1, 2], B: [1, 2, 3] }),
    'INVALID_ARGUMENT',
    /"plusB".*broadcast/,
  );
  const picked = session.graph.op('gather', ['A'], { indices: [7] }, { name: 'pick' });
  await expectRejection(session.run(picked, { A: [1, 2] }).data(), 'INVALID_ARGUMENT', /pick.*7/);
});

test('a run is one message, whatever the order of its feeds, and a new batch size compiles nothing', async () => {
  const session = twoSteps();
  const run = (fetches, feeds) => Promise.all(session.run(fetches, feeds).map((y) => y.data()));
  const [a, b] = [gw.tensor(range(64)), gw.tensor(range(128))];
  await run(['plusB'], { A: a, B: a });
  expect(await costOf(() => run(['plusB:0'], { B: a, A: a }))).toMatchObject({ messages: 1, dispatches: 1 });
  expect(await costOf(() => run(['plusB'], { A: b, B: b }))).toMatchObject({ pipelinesCompiled: 0 });
});

test('a run is differentiable, in its feeds and its variables, and can be jitted', async () => {
  const [graph, w] = [new Graph(), gw.variable([2, 3])];
  const y = graph.op('mul', [graph.placeholder('float32', [2], { name: 'x' }), graph.variable(w)]);
  const session = new Session(graph);
  const gradients = (x) => {
    const tape = new gw.GradientTape();
    tape.watch(x);
    return tape.gradient(
      tape.record(() => session.run(y, { x })),
      [x, w],
    );
  };
  for (const f of [gradients, gw.jit(gradients)])
    expect(await arraysOf(f(gw.tensor([5, 7])))).toEqual([
      [2, 3],
      [5, 7],
    ]);
});

test('assignments run as targets, and control inputs order the reads', async () => {
  const [graph, count] = [new Graph(), gw.variable(10)];
  const before = graph.variable(count, { name: 'count' });
  const up = graph.op('assignAdd', [before, graph.constant(1)]);
  const after = graph.op('readVariable', [before], null, { controlInputs: [up] });
  const reset = graph.op('assign', [before, graph.constant(0)]);
  const session = new Session(graph);

  expect(await session.run(before).item()).toBe(10);
  expect(await arraysOf(session.run([before, after]))).toEqual([10, 11]);
  session.run([], null, { targets: [up, up] });
  expect(await count.item()).toBe(12);
  expect(await session.run(reset).item()).toBe(0);
  expect([up.node.isStateful, graph.node('Const').isStateful]).toEqual([true, false]);
  expectThrow(() => session.run(up, { count: 1 }), 'INVALID_ARGUMENT', /variable "count" itself/);
});

test('random nodes draw afresh in each run, and again after setSeed', async () => {
  const graph = new Graph();
  const ys = [0, 1].map(() => graph.op('randomNormal', [], { shape: [3] }));
  const session = new Session(graph);
  gw.setSeed(1);
  const [first, second] = [await arraysOf(session.run(ys)), await arraysOf(session.run(ys))];
  expect(new Set([first, second].flat(2)).size).toBe(12);
  gw.setSeed(1);
  expect(await arraysOf(session.run(ys))).toEqual(first);
});

const declared = { feeds: ['A', 'B'], fetches: ['plus2', 'plusB'] };

test('a partial run keeps values between its steps, and then frees them', async () => {
  const before = gw.memory().numTensors;
  const run = twoSteps().partialRun(declared);
  const first = run.run('plus2', { A: 1 });
  expect(await first.item()).toBe(3);
  first.dispose();
  const second = run.run('plusB', { B: 4 });
  expect(await second.item()).toBe(7);
  second.dispose();
  expect(gw.memory().numTensors).toBe(before);
  expectThrow(() => run.run([]), 'INVALID_ARGUMENT', /finished/);
});

test('a step that is refused leaves the partial run usable', async () => {
  const session = twoSteps();
  const run = session.partialRun(declared);
  const refused = (fetches, feeds, message) =>
    expectThrow(() => run.run(fetches, feeds), 'INVALID_ARGUMENT', message);
  refused('plusB', { A: 1 }, /"plusB" depends on the feed "B"/);
  refused([], { plus2: 1 }, /feed "plus2" was not declared/);
  refused('A', { A: 1 }, /fetch "A" was not declared/);
  run.run('plus2', { A: 1 });
  refused([], { A: 1 }, /feed "A" has been used/);
  refused('plus2', null, /fetch "plus2" has been used/);
  expect(await run.run('plusB', { B: 4 }).item()).toBe(7);
  expectThrow(
    () => session.partialRun({ ...declared, feeds: ['A'] }),
    'INVALID_ARGUMENT',
    /"B".*among the feeds/,
  );
});

test('a node that fails ends the partial run', () => {
  const before = gw.memory().numTensors;
  const run = twoSteps().partialRun(declared);
  run.run([], { A: [1, 2] });
  expectThrow(() => run.run('plusB', { B: [1, 2, 3] }), 'INVALID_ARGUMENT', /broadcast/);
  expectThrow(() => run.run('plus2'), 'INVALID_ARGUMENT', /finished/);
  expect(gw.memory().numTensors).toBe(before);
});

test('a partial run runs each node once, and a target as soon as it has its feeds', async () => {
  const [graph, total] = [new Graph(), gw.variable(0)];
  const [a, b] = ['a', 'b'].map((name) => graph.placeholder('float32', [], { name }));
  const add = graph.op('assignAdd', [graph.variable(total), a]);
  const y = graph.op('neg', [b], null, { controlInputs: [add] });
  const session = new Session(graph);
  const run = session.partialRun({ feeds: [a, b], fetches: [y], targets: [add] });
  expectThrow(() => run.run(y, { b: 1 }), 'INVALID_ARGUMENT', /depends on the feed "a"/);
  run.run([], { a: 5 });
  expect(await total.item()).toBe(5);
  expect(await arraysOf([run.run(y, { b: 1 }), total])).toEqual([-1, 5]);
  // A whole run does not take the plan of that last step for its own.
  expectThrow(() => session.run(y, { b: 1 }, { targets: [y] }), 'INVALID_ARGUMENT', /"a".*must be fed/);
});
