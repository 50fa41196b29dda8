// The conformance cases, whose answers are TensorFlow's, as graphs that are built by hand.

import * as gw from 'gradwire';
import { Graph } from 'gradwire/graph';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { PUBLIC_OPS } from '../../src/graph/ops/public.js';
import { signatureOf } from '../../src/graph/ops/signatures.js';

export const allCases = ['cases.jsonl', 'more-cases.jsonl']
  .flatMap((file) =>
    readFileSync(resolve(import.meta.dirname, '../conformance', file), 'utf8')
      .trim()
      .split('\n'),
  )
  .map((line) => JSON.parse(line));

const holdsTensor = (arg) => arg?.ref !== undefined || (Array.isArray(arg) && arg.some(holdsTensor));

/** The inputs and the attributes for the positional arguments of a step. */
export function nodeArguments({ fn, args }, values) {
  const { parameters } = signatureOf(fn);
  const positional = parameters.filter(({ isOption }) => !isOption);
  const [inputs, attrs] = [[], {}];
  parameters.forEach(({ name, kind, isOption }, i) => {
    const arg = isOption ? args[positional.length]?.[name] : kind === 'rest' ? args.slice(i) : args[i];
    if (holdsTensor(arg)) inputs.push(...[arg].flat().map(({ ref }) => values[ref]));
    else attrs[name] = arg ?? null;
  });
  return [inputs, attrs];
}

/** An offset that mixes numbers with tensors must be one tensor in a graph. */
const isExpressible = ({ fn, args }) =>
  PUBLIC_OPS.has(fn) &&
  !(fn.startsWith('slice') && args.some((arg) => Array.isArray(arg) && holdsTensor(arg)));

export const buildable = allCases.filter(({ steps }) => steps.every(isExpressible));

export function graphOf({ inputs, steps }, shapeOf = (shape) => shape) {
  const graph = new Graph();
  const values = inputs.map(({ dtype, shape }, i) =>
    graph.placeholder(dtype, shapeOf(shape), { name: `in${i}` }),
  );
  const nodes = steps.map((step) => {
    const node = graph.addNode(step.fn, ...nodeArguments(step, values));
    values.push(...node.outputs);
    return node;
  });
  return { graph, nodes, inputs: values.slice(0, inputs.length), outputs: nodes.at(-1).outputs };
}

export const tensorOf = ({ data, shape, dtype }) => gw.tensor(data.map(Number), shape, dtype);

export const reopened = async (graph) => Graph.parse(await graph.serialize());

/** The function after a trip through JSON. */
export async function stored(f) {
  const graph = new Graph();
  graph.addFunction(f);
  return (await reopened(graph)).functions.get(f.name);
}
