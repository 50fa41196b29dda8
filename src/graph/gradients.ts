// Symbolic gradients: one Gradient node for each node on a path from the sources to the targets.

import { listOf, optionsOf } from '../protocol/arguments.js';
import { isInexact } from '../protocol/dtype.js';
import { indicesUpTo } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';
import { frozenCopy } from './attributes.js';
import type { Graph } from './graph.js';
import { nameOf, Namer, quoted } from './names.js';
import { referencesIn, type Node, type Output, type Reference } from './node.js';
import { variableInputs } from './ops/variables.js';
import { checkSpecs } from './partial-shape.js';
import { prune } from './pruning.js';

export interface GradientsOptions {
  /** What the gradient of each of `ys` starts as. `null`, the default, stands for ones. */
  readonly outputGradients?: readonly (Reference | null)[];
  /** Goes before the new names, and must be unused. The default is `gradients`, then `gradients_1` and so on. */
  readonly prefix?: string;
}

function prefixFor(graph: Graph, given: string | undefined): string {
  const names = graph.nodes.map(({ name }) => `${name}/`);
  const isTaken = (prefix: string): boolean => names.some((name) => name.startsWith(`${prefix}/`));
  if (given === undefined) return new Namer(isTaken).unique('gradients');
  if (isTaken(nameOf(given, 'the prefix'))) throw invalid(`the prefix ${quoted(given)} is in use`);
  return given;
}

const hasGradient = ({ dtype }: Output): boolean => isInexact(dtype);

const WITHOUT_GRADIENT = ['stopGradient', 'StopGradient', 'bitcast', 'Bitcast'];

const stopsGradient = ({ op, placing }: Node): boolean =>
  WITHOUT_GRADIENT.includes(op) || placing.isHidden === true;

/** The float and complex values that depend on `xs` by a path that passes gradients. */
function reachedFrom(xs: readonly Output[], nodes: readonly Node[]): Set<Output> {
  const reached = new Set(xs.filter(hasGradient));
  for (const node of nodes) {
    const variables = variableInputs(node);
    const isReached = !stopsGradient(node) && node.inputs.some((input) => reached.has(input));
    for (const output of node.outputs.filter(hasGradient)) {
      if (variables.length > 0 ? reached.has(variables[output.index]) : isReached) reached.add(output);
    }
  }
  return reached;
}

export function addGradients(
  graph: Graph,
  targets: Reference | readonly Reference[],
  sources: Reference | readonly Reference[],
  options?: GradientsOptions | null,
): (Output | null)[] {
  const [ys, xs] = [targets, sources].map((given) => referencesIn(given).map((each) => graph.output(each)));
  const { outputGradients, prefix: wanted } = optionsOf(options, ['outputGradients', 'prefix']);
  const seeds = outputGradients ? listOf('outputGradients', outputGradients, ys.length) : [];
  const prefix = prefixFor(graph, wanted);
  const named = (node: Node, suffix: string): { name: string } => ({
    name: graph.uniqueName(`${prefix}/${node.name}_${suffix}`),
  });

  const nodes = prune(new Set(), ys);
  const reached = reachedFrom(xs, nodes);
  const terms = new Map([...reached].map((output) => [output, [] as Output[]]));
  ys.forEach((y, i) => {
    if (!reached.has(y)) return;
    const seed =
      seeds[i] == null ? graph.op('onesLike', [y], null, named(y.node, 'seed')) : graph.output(seeds[i]);
    checkSpecs('output gradient', [seed], [y]);
    terms.get(y)!.push(seed);
  });

  for (const node of nodes.toReversed()) {
    const { op, attrs, inputs, outputs, stream } = node;
    const dys = outputs.flatMap((output) =>
      (terms.get(output) ?? []).map((dy) => ({ dy, index: output.index })),
    );
    const wrt = indicesUpTo(inputs.length).filter((i) => reached.has(inputs[i]));
    if (variableInputs(node).length > 0) {
      // As on a tape, the gradient of any value of a variable goes to the variable, and none to the assigned value.
      for (const { dy, index } of dys) terms.get(inputs[index])?.push(dy);
    } else if (dys.length > 0 && wrt.length > 0 && !stopsGradient(node)) {
      const gradient = graph.add({
        ...named(node, 'grad'),
        op: 'Gradient',
        attrs: frozenCopy({ op, attrs, of: dys.map(({ index }) => index), wrt }),
        inputs: [...inputs, ...dys.map(({ dy }) => dy)],
        controlInputs: [],
        stream,
      });
      wrt.forEach((place, i) => terms.get(inputs[place])!.push(gradient.outputs[i]));
    }
  }

  return xs.map((x) => {
    const own = terms.get(x) ?? [];
    return own.length > 1 ? graph.op('addN', own, null, named(x.node, 'sum')) : (own[0] ?? null);
  });
}
