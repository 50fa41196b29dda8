// One stage of a run: a jitted function of all the nodes that can be traced with what the page knows so far.

import { reserveDraws } from '../../core/draws.js';
import type { Handle } from '../../core/handle.js';
import type { Tensor } from '../../core/tensor.js';
import { evaluateNode, type GraphProgram } from '../../graph/evaluate.js';
import type { Node, Output } from '../../graph/node.js';
import { caches, jit, type Jitted } from '../../trace/jit.js';
import { TensorList } from '../ops/tensor-list.js';
import { isNeedForValues, LARGEST, notingQuestions } from '../shapes/known.js';
import type { StagedOp } from './staged-op.js';
import { isKnown, restored, staged, type Staged } from './values.js';

/** Where a stage ended. It is an instance of a class so that `jit` hands it on as it is. */
export class Cut {
  constructor(
    /** The nodes that need values, each with the inputs to read for it. */
    readonly blocked: ReadonlyMap<Node, readonly Output[]>,
    /** Those, and the other nodes that are still to run. */
    readonly rest: readonly Node[],
    /** What the stage's values stand for. */
    readonly outputs: readonly Output[],
  ) {}
}

export type Stage = Jitted<[feeds: readonly Staged[]], [Cut, Staged[]]>;

const TRACES_OF_STAGE = 16;

function trace(
  { feeds, nodes, fetches }: GraphProgram,
  given: readonly Staged[],
  draws: number,
): [Cut, Staged[]] {
  const values = new Map(feeds.map((feed, i) => [feed, restored(given[i])]));
  const [base, alreadyRead] = [reserveDraws(draws), new Set(feeds.filter((_, i) => isKnown(given[i])))];
  const [blocked, waiting] = [new Map<Node, Output[]>(), new Set<Node>()];

  const inputsToRead = (node: Node, asked: ReadonlySet<Handle>): Output[] => {
    const isReadable = (x: Tensor): boolean => x.size <= LARGEST && !TensorList.behind(x);
    const readable = node.inputs.filter((input) => !alreadyRead.has(input) && isReadable(values.get(input)!));
    const direct = readable.filter((input) => asked.has(values.get(input)!.handle));
    return direct.length > 0 ? direct : readable;
  };

  for (const node of nodes) {
    if (
      node.inputs.some((input) => !values.has(input)) ||
      node.controlInputs.some((each) => waiting.has(each))
    ) {
      waiting.add(node);
      continue;
    }
    const asked = new Set<Handle>();
    try {
      notingQuestions(asked, () => evaluateNode(node, values, base));
    } catch (error) {
      if (!isNeedForValues(error)) throw error;
      const wanted = inputsToRead(node, asked);
      if (wanted.length === 0 && !(node.prepared as StagedOp).runInStages) throw error;
      blocked.set(node, wanted);
      waiting.add(node);
    }
  }

  // A constant is made again by each stage that uses it, which keeps it out of their signatures.
  const later = [...waiting].flatMap(({ inputs }) => inputs);
  const constants = new Set(later.map(({ node }) => node).filter(({ op }) => op === 'Const'));
  const needed = [
    ...fetches,
    ...[...blocked.keys()].flatMap(({ inputs }) => inputs),
    ...later.filter(({ node }) => !constants.has(node)),
  ];
  const fed = new Set(feeds);
  const outputs = [...new Set(needed)].filter((output) => values.has(output) && !fed.has(output));
  const rest = nodes.filter((node) => waiting.has(node) || constants.has(node));
  return [new Cut(blocked, rest, outputs), outputs.map((output) => staged(values.get(output)!))];
}

export function stageOf(program: GraphProgram, draws: number): Stage {
  const stage = jit((given: readonly Staged[]) => trace(program, given, draws), {
    name: 'the model',
    maxTraces: TRACES_OF_STAGE,
  });
  // New sizes at each call are what a stage is for.
  caches.get(stage)!.mayWarn = false;
  return stage;
}
