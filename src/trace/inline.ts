// Runs a graph by calling its primitives one by one, so that tapes, or an enclosing trace, see each of them.

import { withRules } from '../autodiff/custom-grad.js';
import { context, dispatch, withContext, withRecorders } from '../core/dispatch.js';
import { draws, reserveDraws } from '../core/draws.js';
import type { Handle } from '../core/handle.js';
import { labelled } from '../core/op.js';
import { onDevice } from '../core/placement.js';
import type { Rules } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { assignOnOneDevice, type Variable } from '../core/variable.js';
import { assigns, type Attrs, type Op } from '../protocol/primitives/index.js';
import { runsRoutines, type Running } from '../protocol/primitives/routines.js';
import type { StepChecks } from '../protocol/primitives/storage.js';
import { rebased, startingAt, type Stream } from '../protocol/stream.js';
import type { Body, GraphNode, Output, Placing } from './graph.js';

/**
 * The node's inputs are the function's results, then its `inputs` arguments, then the tensors that its rule saved.
 */
export interface CustomGradientAttrs {
  readonly rules: Rules | undefined;
  readonly inputs: number;
}

/** While a rule from a trace runs: what the traced tensors that it closed over stand for. */
export const aliases: { current?: ReadonlyMap<Output, Handle> } = {};

export function withAliases<T>(added: Iterable<readonly [Output, Handle]>, work: () => T): T {
  const outer = aliases.current;
  aliases.current = new Map([...(outer ?? []), ...added]);
  try {
    return work();
  } finally {
    aliases.current = outer;
  }
}

/** Binds a custom gradient that was made during a trace to the tensors and random numbers of one run. */
export function ruleForRun(rules: Rules, traced: readonly Output[], base: Stream): Rules {
  const gradient: Rules['gradient'] = (dy, inputs, forward) => {
    const outer = draws.base;
    const now = [...inputs, ...forward.saved].map(({ handle }, i) => [traced[i], handle] as const);
    draws.base = outer ? startingAt(outer, base) : base;
    try {
      return withAliases(now, () => rules.gradient(dy, inputs, forward));
    } finally {
      draws.base = outer;
    }
  };
  return { saves: rules.saves === 'both' ? 'both' : 'inputs', gradient };
}

/** Runs one node of a trace, whose random ops draw from `base` on. */
export function runNode(node: GraphNode<unknown>, inputs: readonly Tensor[], base: Stream): Tensor[] {
  const { op, attrs, outputs, placing } = node;
  if (op === 'CustomGradient') {
    const { rules, inputs: count } = attrs as CustomGradientAttrs;
    const [values, rest] = [inputs.slice(0, outputs.length), inputs.slice(outputs.length)];
    const own = rules && ruleForRun(rules, node.inputs.slice(outputs.length) as Output[], base);
    return withRules(placing.label, rest.slice(0, count), values, own, rest.slice(count));
  }
  // An upload's array is transferred to the worker, so each run needs a copy.
  const data = op === 'Upload' && (attrs as Attrs<'Upload'>).data.slice();
  const own = data ? { ...(attrs as object), data } : rebased(attrs, base);
  return inPlaceOf(node, () => dispatch(op as Op, inputs, own as Attrs<Op>));
}

/** Runs ops on a node's device, and under its name. */
export const inPlaceOf = <T>({ placing }: GraphNode<unknown>, work: () => T): T =>
  asPartOf(placing, () => onDevice(tracing.current?.bodyOn ?? placing.device, work));

const asPartOf = <T>({ label, origin }: Placing, work: () => T): T =>
  labelled(label, () => withContext('origin', origin, work));

export interface Inlining {
  /** Where its random ops start to draw. By default it moves the stream on. */
  readonly base?: Stream;
  /** The variables that an assignment sets. Without them it only gives their next values. */
  readonly variablesOf?: (node: GraphNode) => readonly Variable[] | undefined;
  /** Leaves out what prints, also in the branches and loops inside. */
  readonly isSilent?: boolean;
  /** May give a node's results in its place. */
  readonly replace?: (node: GraphNode, operands: readonly Tensor[]) => readonly Tensor[] | undefined;
}

/** Every tensor that it makes is left to the caller's scope. */
export function inline(body: Body, inputs: readonly Tensor[], options: Inlining = {}): Tensor[] {
  const { base = reserveDraws(body.draws), variablesOf, isSilent, replace } = options;
  const snapshot = (x: Tensor): Tensor => new Tensor(x.handle);
  const values = new Map(body.inputs.map((input, i) => [input, snapshot(inputs[i])]));
  const { recorders } = context;
  for (const node of body.nodes) {
    const { op, attrs, placing } = node;
    if (op === 'Print' && isSilent) continue;
    const operands = node.inputs.map((input) => values.get(input)!);
    const variables = assigns(op) ? variablesOf?.(node) : undefined;
    const results = withRecorders(placing.isHidden || assigns(op) ? [] : recorders, () => {
      const replaced = replace?.(node, operands);
      if (replaced) return replaced;
      if (isSilent && runsRoutines(op))
        return runNode({ ...node, attrs: { ...(attrs as Running), isSilent } }, operands, base);
      if (!variables) return runNode(node, operands, base);
      const updates = variables.map((variable, i) => [variable, operands[variables.length + i]] as const);
      const checked = operands.slice(2 * variables.length);
      const loss = asPartOf(placing, () =>
        assignOnOneDevice(updates, checked, attrs as StepChecks | undefined),
      );
      return [...variables.map(snapshot), ...loss];
    });
    node.outputs.forEach((output, i) => values.set(output, results[i]));
  }
  return body.outputs.map((output) => values.get(output)!);
}
