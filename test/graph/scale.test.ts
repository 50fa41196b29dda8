import { Graph, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectThrow } from '../support/values.js';

useEngine();

const NODES = 100_000;

function chain(length) {
  const graph = new Graph();
  let y = graph.placeholder('float32', [-1], { name: 'x' });
  for (let i = 1; i < length; i++) y = graph.op('add', [y, 1], null, i === length - 1 ? { name: 'y' } : null);
  return graph;
}

test('a chain of 100,000 nodes is stored backwards, opened, imported, drawn, cut and run', async () => {
  const { checksum: _checksum, ...stored } = JSON.parse(await chain(NODES).serialize());
  stored.nodes.reverse();
  const graph = new Graph();
  graph.import(Graph.parse(JSON.stringify(stored)), { prefix: 'a' });
  expect(graph.toDot().split('->').length).toBe(NODES);
  const [y] = graph.toFunction({ inputs: ['a/x'], outputs: ['a/y'] }).call([1]);
  expect(await y.array()).toEqual([NODES]);

  stored.nodes.at(-2).inputs = ['y'];
  expectThrow(
    () => Graph.parse(JSON.stringify(stored)),
    'INVALID_ARGUMENT',
    /cycle: "y" takes .* \.\.\. takes "y"/,
  );
}, 600_000);

test('a chain and its gradient, 100,000 nodes in all, run in steps', async () => {
  const graph = chain(NODES / 2);
  const [dx] = graph.gradients('y', 'x');
  const run = new Session(graph).partialRun({ feeds: ['x'], fetches: ['y', dx] });
  expect(await run.run('y', { x: [1] }).array()).toEqual([NODES / 2]);
  expect(await run.run(dx).array()).toEqual([1]);
}, 600_000);
