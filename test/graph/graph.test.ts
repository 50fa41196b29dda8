import * as gw from 'gradwire';
import { Graph, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectThrow } from '../support/values.js';

useEngine();

const namesOf = (graph) => graph.nodes.map(({ name }) => name);

test('nodes have unique names, an op, attributes, and data and control inputs', () => {
  const graph = new Graph();
  const x = graph.placeholder('float32', [2, null], { name: 'x' });
  const first = graph.op('sum', [x], { axis: [1] });
  const second = graph.addNode('sum', ['x'], null, { controlInputs: [first] });
  const parts = graph.addNode('split', [x], { numOrSizeSplits: 2 });

  expect(namesOf(graph)).toEqual(['x', 'sum', 'sum_1', 'split']);
  expect([x.dtype, x.shape]).toEqual(['float32', [2, -1]]);
  expect([first.node.op, first.node.attrs]).toEqual(['sum', { axis: [1] }]);
  expect(second.inputs[0]).toBe(x);
  expect(second.controlInputs[0]).toBe(graph.node('sum'));
  expect(graph.output('split:1')).toBe(parts.outputs[1]);
  expect(parts.outputs.map(({ name }) => name)).toEqual(['split', 'split:1']);
});

test('a node keeps its own copy of attributes and of constant values', async () => {
  const [graph, shape, values] = [new Graph(), [2, 1], Float32Array.of(1, 2)];
  const y = graph.op('reshape', [graph.constant(values)], { shape });
  shape.reverse();
  values.fill(0);
  expect(await new Session(graph).run(y).array()).toEqual([[1], [2]]);
});

test('a plain number or array stands for a tensor as it does in the op', async () => {
  const graph = new Graph();
  const x = graph.constant([5, 7], { dtype: 'int32' });
  const ys = [
    graph.op('sub', [1, x]),
    graph.op('mul', [x], { b: 0.5 }),
    graph.op('gather', [x], { indices: [1] }),
  ];
  expect(ys.map(({ dtype }) => dtype)).toEqual(['int32', 'float32', 'int32']);
  expect(await arraysOf(new Session(graph).run(ys))).toEqual([[-4, -6], [2.5, 3.5], [7]]);
});

test('a bad node is refused with its cause, and leaves the graph as it was', () => {
  const graph = new Graph();
  const x = graph.placeholder('float32', [2], { name: 'x' });
  const cyclic = [];
  cyclic.push(cyclic);
  for (const [add, code, message] of [
    [() => graph.op('NoSuchOp', [x]), 'NOT_FOUND', /"NoSuchOp"/],
    [() => graph.op('constructor', [x]), 'NOT_FOUND', /"constructor"/],
    [
      () => graph.op('sum', [x], { axes: 0 }),
      'INVALID_ARGUMENT',
      /no attribute "axes", only x, axis, keepDims/,
    ],
    [() => graph.op('add', [x]), 'INVALID_ARGUMENT', /needs b/],
    [() => graph.op('neg', [x, x]), 'INVALID_ARGUMENT', /at most 1, not 2/],
    [() => graph.op('add', [x], { b: gw.scalar(1) }), 'INVALID_ARGUMENT', /b must be plain data/],
    [() => graph.op('sum', [x], { axis: cyclic }), 'INVALID_ARGUMENT', /contain themselves/],
    [() => graph.op('neg', [null]), 'INVALID_ARGUMENT', /not null/],
    [() => graph.op('neg', ['y']), 'NOT_FOUND', /no node "y"/],
    [() => graph.op('neg', ['x:3']), 'OUT_OF_RANGE', /"x".*no output 3/],
    [() => graph.op('neg', [new Graph().constant(1)]), 'INVALID_ARGUMENT', /another graph/],
    [() => graph.op('neg', [x], null, { name: 'x' }), 'ALREADY_EXISTS', /"x"/],
    [() => graph.op('neg', [x], null, { name: 'y:1' }), 'INVALID_ARGUMENT', /"y:1"/],
    [() => graph.op('NoOp'), 'OUT_OF_RANGE', /no output 0/],
    [() => graph.op('assign', [x, x]), 'INVALID_ARGUMENT', /takes a variable/],
    [() => graph.placeholder('string'), 'INVALID_ARGUMENT', /"string"/],
    [() => graph.placeholder('bool', [-2]), 'INVALID_ARGUMENT', /\[-2\]/],
    [() => graph.variable(gw.scalar(1)), 'INVALID_ARGUMENT', /must be a Variable/],
    [() => JSON.stringify(graph), 'UNIMPLEMENTED', /serialize/],
  ])
    expectThrow(add, code, message);
  expect(namesOf(graph)).toEqual(['x']);
});

test('a constant outlives its tensor, until the graph is disposed', async () => {
  const before = gw.memory().numTensors;
  const graph = new Graph();
  gw.tidy(() => void graph.constant(gw.tensor([1, 2]), { name: 'c' }));
  const session = new Session(graph);
  const y = session.run('c');
  expect(await y.array()).toEqual([1, 2]);
  for (const each of [y, session, graph]) each.dispose();
  expect(gw.memory().numTensors).toBe(before);
});

function doubling() {
  const graph = new Graph();
  graph.op('mul', [graph.placeholder('float32', [2], { name: 'x' }), 2], null, { name: 'y' });
  return graph;
}

test('an import takes a prefix and a map of inputs, and reports the mappings that it did not use', async () => {
  const graph = new Graph();
  const x = graph.placeholder('float32', null, { name: 'x' });
  expect(graph.import(doubling(), { prefix: 'a', inputMap: { x, fake: x } })).toEqual({
    unusedInputs: ['fake'],
  });
  graph.import(doubling(), { prefix: 'b', inputMap: new Map([['x:0', 'a/y']]) });
  const session = new Session(graph);
  expect(await session.run('b/y', { x: [1, 3] }).array()).toEqual([4, 12]);
  expectThrow(() => session.run('b/y', { x: [1] }), 'INVALID_ARGUMENT', /"a\/x\/shaped".*\[2\]/);
});

test('an import that fails adds nothing', () => {
  const graph = new Graph();
  const y = graph.constant([1, 2, 3], { name: 'y' });
  expectThrow(() => graph.import(doubling()), 'ALREADY_EXISTS', /"y"/);
  expectThrow(
    () => graph.import(doubling(), { prefix: 'a', inputMap: { x: y } }),
    'INVALID_ARGUMENT',
    /\[2\].*\[3\]/,
  );
  expect(namesOf(graph)).toEqual(['y']);
});

test('two imports of one graph draw different numbers', async () => {
  const [source, graph] = [new Graph(), new Graph()];
  source.op('randomUniform', [], { shape: [4] }, { name: 'r' });
  for (const prefix of ['a', 'b']) graph.import(source, { prefix });
  const [a, b] = await arraysOf(new Session(graph).run(['a/r', 'b/r']));
  expect(a).not.toEqual(b);
});

test('a rewrite replaces nodes, and keeps the names and the order of the rest', async () => {
  const [graph, count] = [doubling(), gw.variable(0)];
  const step = graph.op('assignAdd', [graph.variable(count), graph.constant(1)]);
  graph.op('add', [graph.op('square', ['y'], null, { controlInputs: [step] }), 1]);
  const rewritten = graph.rewrite((node, [x], next) =>
    node.op === 'square' ? next.op('add', [next.op('mul', [x, x]), 100]) : undefined,
  );
  expect(await new Session(rewritten).run('add', { x: [1, 2] }).array()).toEqual([105, 117]);
  expect(await count.item()).toBe(1);
  expectThrow(
    () => graph.rewrite((node, _, next) => (node.name === 'y' ? next.constant(1) : undefined)),
    'INVALID_ARGUMENT',
    /replacement of node "y".*\[2\], not float32 \[\]/,
  );
});

test('a drawing has an edge for each input, and keeps names as text', () => {
  const graph = new Graph();
  const x = graph.placeholder('float32', [-1], { name: 'a"]; evil -> x [label="\\N &lt;\n' });
  graph.op('neg', [x], null, { controlInputs: [graph.addNode('NoOp')] });
  expect(graph.toDot().split('\n').slice(3)).toEqual([
    String.raw`  n0 [label="a\"]; evil -> x [label=\"\\N &amp;lt; \nPlaceholder\nfloat32 [?]", fillcolor="#dbeafe"];`,
    '  n1 [label="NoOp"];',
    String.raw`  n2 [label="neg\nfloat32 [?]"];`,
    '  n0 -> n2 [label=""];',
    '  n1 -> n2 [style=dashed];',
    '}',
    '',
  ]);
});
