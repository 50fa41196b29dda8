// Cuts a function out of a graph.

import { listOf, optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { Copier } from './copier.js';
import type { Factory, Graph, GraphFunction } from './graph.js';
import { nameOf, Namer, quoted } from './names.js';
import { byPosition, describe, type Node, type Output, type Reference } from './node.js';
import { checkVariablesUnfed } from './pruning.js';

export interface FunctionOptions {
  /** The default is `'function'`. */
  readonly name?: string;
  readonly inputs: readonly Reference[];
  readonly outputs: readonly Reference[];
  /** The body. The default is every node but those of the inputs. */
  readonly nodes?: readonly Reference[];
  /** The default is the names of the outputs' nodes, in lower case and with `_` for each symbol. */
  readonly outputNames?: readonly string[];
}

const argumentName = ({ node }: Output): string =>
  node.name
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '_')
    .replace(/^[^a-z]+/, '') || 'unknown';

function allBut(graph: Graph, inputs: readonly Output[]): Node[] {
  const sources = new Set(inputs.map(({ node }) => node));
  const wide = [...sources].find(({ outputs }) => outputs.length > 1);
  if (wide) throw invalid(`${describe(wide)} has several outputs, so the nodes of the body must be listed`);
  return graph.nodes.filter((node) => !sources.has(node));
}

/** A function captures nothing: whatever it uses comes from its body or its inputs. */
function checkClosed(inputs: ReadonlySet<Output>, body: ReadonlySet<Node>, outputs: readonly Output[]): void {
  const sources = new Set([...inputs].map(({ node }) => node));
  const isOutside = (output: Output): boolean => !inputs.has(output) && !body.has(output.node);
  const refuse = (what: string): never => {
    throw invalid(`${what} is neither in the body nor an input`);
  };
  for (const node of body) {
    const input = node.inputs.find(isOutside);
    const control = node.controlInputs.find((each) => !body.has(each) && !sources.has(each));
    if (input) refuse(`${quoted(input.name)}, which ${describe(node)} takes,`);
    if (control) refuse(`${quoted(control.name)}, a control input of ${describe(node)},`);
  }
  const output = outputs.find(isOutside);
  if (output) refuse(`the output ${quoted(output.name)}`);
  checkVariablesUnfed([...body], inputs);
}

function outputNamesOf(given: readonly string[], count: number): string[] {
  const names = listOf('outputNames', given, count).map((name) => nameOf(name));
  if (new Set(names).size < count) throw invalid(`the output names ${show(names)} hold one name twice`);
  return names;
}

export function cutFunction(factory: Factory, source: Graph, options: FunctionOptions): GraphFunction {
  const given = optionsOf(options, ['name', 'inputs', 'outputs', 'nodes', 'outputNames']);
  const name = nameOf(given.name ?? 'function');
  const inputs = listOf('the inputs', given.inputs!).map((each) => source.output(each));
  const outputs = listOf('the outputs', given.outputs!).map((each) => source.output(each));
  const fed = new Set<Output>();
  for (const input of inputs) {
    if (fed.has(input)) throw invalid(`the input ${quoted(input.name)} is given twice`);
    fed.add(input);
  }
  const listed = given.nodes
    ? listOf('the nodes', given.nodes).map((each) => source.node(each))
    : allBut(source, inputs);
  const body = new Set(
    listed.filter(({ op, outputs }) => op !== 'Placeholder' || !fed.has(outputs[0])).sort(byPosition),
  );
  checkClosed(fed, body, outputs);

  // The outputs claim their names first, then the inputs, then the body.
  const explicit = given.outputNames && outputNamesOf(given.outputNames, outputs.length);
  const taken = new Set(explicit);
  const namer = new Namer((each) => taken.has(each), 0);
  const claim = (wanted: string): string => {
    const free = namer.unique(wanted);
    taken.add(free);
    return free;
  };
  const outputNames = explicit ?? outputs.map((output) => claim(argumentName(output)));

  const graph = factory.newGraph();
  const copier = new Copier(graph, source);
  return graph.atomically(() => {
    const parameters = inputs.map((input) => {
      const parameter = graph.placeholder(input.dtype, input.shape, { name: claim(argumentName(input)) });
      copier.outputs.set(input, parameter);
      copier.controls.set(input.node, []);
      return parameter;
    });
    for (const node of body) copier.copy(node, { name: claim(node.name) });
    const results = outputs.map((output, i) =>
      graph.op('identity', [copier.outputs.get(output)!], null, { name: outputNames[i] }),
    );
    return factory.newFunction(name, graph, parameters, results);
  });
}
