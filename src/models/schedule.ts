// Finds the nodes that a body needs, and puts them in an order in which they can run.

import { DEEPEST } from '../graph/attributes.js';
import { damaged, hasCode, quoted } from '../io/errors.js';
import { resolve, type Body, type ForeignNode, type Value } from './foreign-graph.js';

interface ScheduleOptions<Node> {
  /** Nodes that run for their effects, although no result needs them. */
  readonly targets?: readonly Node[];
  /** Whether the further nodes that an assertion needs can run. If not, or without this option, it is left out. */
  readonly canRun?: (nodes: readonly Node[], isNested: boolean) => boolean;
}

/** Gives the body with its `nodes`. Afterwards their inputs have no replacements, and their bodies are scheduled too. */
export function schedule<Node extends ForeignNode>(
  body: Omit<Body<Node>, 'nodes'>,
  { targets = [], canRun }: ScheduleOptions<Node>,
  depth = 0,
): Body<Node> {
  if (depth > DEEPEST) throw damaged(`its branches and loops nest more than ${DEEPEST} deep`);
  const parameters = new Set(body.parameters.flat());
  const resolved = (values: readonly Value<Node>[]): Value<Node>[] =>
    values.map((value) => resolve(value, parameters));
  const sourcesOf = (values: readonly Value<Node>[]): Node[] =>
    values.filter((value) => !parameters.has(value)).map(({ node }) => node);

  // A depth-first search with a stack of its own, since a chain of nodes may be longer than the call stack.
  const nodes: Node[] = [];
  const stack: { node: Node; unvisited: Node[] }[] = [];
  const states = new Map<Node, 'on the stack' | 'scheduled'>();
  const push = (node: Node): void => {
    if (states.get(node) === 'scheduled') return;
    if (states.has(node)) throw damaged(`its graph has a cycle through node ${quoted(node.name)}`);
    node.link();
    node.inputs = resolved(node.inputs);
    node.budget.spend(1 + node.inputs.length + node.controls.length);
    states.set(node, 'on the stack');
    stack.push({ node, unvisited: [...sourcesOf(node.inputs), ...node.controls].reverse() });
  };
  const add = (root: Node): void => {
    for (push(root); stack.length > 0;) {
      const { node, unvisited } = stack.at(-1)!;
      if (unvisited.length > 0) {
        push(unvisited.pop()!);
        continue;
      }
      node.bodies = node.bodies.map((inner) => schedule(inner, { canRun }, depth + 1));
      stack.pop();
      states.set(node, 'scheduled');
      nodes.push(node);
    }
  };
  const addIfItCanRun = (assertion: Node): void => {
    const count = nodes.length;
    try {
      add(assertion);
      if (canRun!(nodes.slice(count), depth > 0)) return;
    } catch (error) {
      // An assertion in a TensorFlow 1 loop may read values from outside its body, which looks like a damaged graph.
      if (!hasCode(error, 'DATA_LOSS')) throw error;
    }
    for (const node of [...nodes.splice(count), ...stack.splice(0).map(({ node }) => node)])
      states.delete(node);
  };

  const results = resolved(body.results);
  for (const root of [...sourcesOf(results), ...targets]) add(root);
  const tried = new Set<Node>();
  const addAll = (assertions: readonly Node[] = []): void => {
    for (const assertion of assertions) if (tried.size < tried.add(assertion).size) addIfItCanRun(assertion);
  };
  if (canRun) {
    addAll(body.assertions);
    // `nodes` grows during this loop, so the assertions of the added nodes are tried too.
    for (const { assertions } of nodes) addAll(assertions);
  }
  return { ...body, results, nodes };
}
