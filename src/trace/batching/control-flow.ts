// The batching rules of branches and loops, each of which is another branch or loop.

import { constant, iota } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { traitsOf } from '../../protocol/primitives/index.js';
import {
  runsRoutines,
  type Routine,
  type RoutineOp,
  type Running,
} from '../../protocol/primitives/routines.js';
import type { Stream } from '../../protocol/stream.js';
import { bodyOf } from '../bodies.js';
import type { Body, Output } from '../graph.js';
import { branch, closure, cut, repeat, sweep } from '../loops.js';
import { hasEffect } from '../passes.js';
import { Operand, type Batch, type Rules } from './operands.js';

export type Replay = (body: Body, inputs: readonly Tensor[], batch: Batch) => Tensor[];

interface AnyNode {
  readonly op: string;
  readonly attrs: unknown;
}

/** The draws inside a routine count from its own start. They are the examples' own if that start is. */
function inside(batch: Batch, { key, call }: Stream): Batch {
  const isOwn = batch.owns({ key, call: call + 1 });
  return { size: batch.size, owns: (stream) => isOwn && !stream.key };
}

/** Whether a node gives each example other random numbers. */
export function drawsApart({ op, attrs }: AnyNode, batch: Batch): boolean {
  const { stream, routines } = (attrs ?? {}) as Running;
  if (!runsRoutines(op)) return traitsOf(op).isRandom === true && batch.owns(stream);
  const inner = inside(batch, stream);
  return routines.some(({ nodes }) => nodes.some((node) => drawsApart(node, inner)));
}

/** The values of a graph that may differ among the examples, if the flagged inputs do. */
export function batchedIn({ inputs, nodes }: Body, flags: readonly boolean[], batch: Batch): Set<Output> {
  const batched = new Set(inputs.filter((_, i) => flags[i]));
  for (const node of nodes)
    if (node.inputs.some((input) => batched.has(input)) || drawsApart(node, batch))
      for (const output of node.outputs) batched.add(output);
  return batched;
}

function batchedResults(routine: Routine, flags: readonly boolean[], batch: Batch): boolean[] {
  const body = bodyOf(routine);
  const batched = batchedIn(body, flags, batch);
  return body.outputs.map((output) => batched.has(output));
}

const flagsOf = (inputs: readonly Operand[]): boolean[] => inputs.map(({ isBatched }) => isBatched);

const withFlags = (inputs: readonly Operand[], flags: readonly boolean[]): Tensor[] =>
  inputs.map((x, i) => (flags[i] ? x.batched : x.value));

/** Takes each example from `chosen` where it `isChosen`. */
const merged = (isChosen: Tensor, chosen: Tensor, others: Tensor): Tensor =>
  chosen.where(isChosen.reshape(chosen.shape.map((size, axis) => (axis === 0 ? size : 1))), others);

/**
 * An example that is not to run a function borrows the inputs of one that is. Its own could fail a check, give a NaN that
 * reaches a gradient, or keep a loop running for ever.
 */
function borrowing(runs: Tensor, inputs: readonly Tensor[], flags: readonly boolean[]): Tensor[] {
  const lenders = iota(runs.size).where(runs, runs.toInt().argMax());
  return inputs.map((x, i) => (flags[i] ? x.gather(lenders) : x));
}

const hasLoop = ({ op, attrs }: AnyNode): boolean =>
  op === 'While' ||
  (runsRoutines(op) && (attrs as Running).routines.some(({ nodes }) => nodes.some(hasLoop)));

export function controlFlowRules(replay: Replay): Rules<Exclude<RoutineOp, 'Call'>> {
  /** Gives the flagged results the batch's axis. */
  const run = (
    routine: Routine,
    inputs: readonly Tensor[],
    flags: readonly boolean[],
    batch: Batch,
  ): Tensor[] =>
    withFlags(
      replay(bodyOf(routine), inputs, batch).map(
        (y, i) => new Operand(y, routine.results[i].shape, batch.size),
      ),
      flags,
    );

  const varying = (
    body: Routine,
    flags: readonly boolean[],
    carried: number,
    batch: Batch,
  ): readonly boolean[] => closure(flags, (now) => batchedResults(body, now, batch).slice(0, carried));

  return {
    Cond([predicate, ...inputs], { attrs: { routines, stream }, batch: outer }) {
      const [batch, flags, values] = [inside(outer, stream), flagsOf(inputs), withFlags(inputs, [])];
      if (!predicate.isBatched) {
        const [first, second] = routines.map((routine) => batchedResults(routine, flags, batch));
        const either = first.map((flag, i) => flag || second[i]);
        const [ifTrue, ifFalse] = routines.map((routine) => () => run(routine, values, either, batch));
        return branch(predicate.value, ifTrue, ifFalse, stream);
      }
      const holds = predicate.value.reshape([batch.size]);
      const zeros = (): Tensor[] =>
        routines[0].results.map(({ dtype, shape }) => constant({ dtype, shape: [batch.size, ...shape] }, 0));
      if (batch.size === 0) return zeros();
      const [ifTrue, ifFalse] = [holds, holds.logicalNot()].map((runs, i) => {
        const all = routines[i].results.map(() => true);
        return branch(
          runs.any(),
          () => run(routines[i], borrowing(runs, values, flags), all, batch),
          zeros,
          stream,
        );
      });
      return ifTrue.map((y, i) => merged(holds, y, ifFalse[i]));
    },

    While(inputs, { attrs, batch: outer }) {
      const { routines: [test, body], carried, stream } = attrs; // prettier-ignore
      const batch = inside(outer, stream);
      let flags = varying(body, flagsOf(inputs), carried, batch);
      const [endApart] = batchedResults(test, flags, batch);
      if (endApart) flags = flags.map((flag, i) => flag || i < carried);
      const [initial, constants] = cut(withFlags(inputs, flags), carried);
      const goesOn = (state: Tensor[]): Tensor => run(test, [...state, ...constants], [endApart], batch)[0];
      if (!endApart)
        return repeat(
          (state) => [goesOn(state)],
          (state) => run(body, [...state, ...constants], flags, batch),
          initial,
          stream,
        );

      // The state also holds which examples still run.
      const isDelicate = batch.size > 0 && body.nodes.some((node) => hasEffect(node) || hasLoop(node));
      const step = ([ran, ...state]: Tensor[]): Tensor[] => {
        const [runs, all] = [ran.logicalAnd(goesOn(state).reshape([batch.size])), [...state, ...constants]];
        const next = (): Tensor[] =>
          run(body, isDelicate ? borrowing(runs, all, flags) : all, flags, batch).map((y, i) =>
            merged(runs, y, state[i]),
          );
        return [runs, ...(isDelicate ? branch(runs.any(), next, () => state, { call: 0 }) : next())];
      };
      const everyone = constant({ dtype: 'bool', shape: [batch.size] }, 1);
      return repeat(([ran]) => [ran.any()], step, [everyone, ...initial], stream).slice(1);
    },

    Scan(inputs, { attrs, batch: outer }) {
      const { routines: [body], carried, sliced } = attrs; // prettier-ignore
      const batch = inside(outer, attrs.stream);
      const flags = varying(body, flagsOf(inputs), carried, batch);
      const results = batchedResults(body, flags, batch).map((flag, i) => (i < carried ? flags[i] : flag));
      const [initial, xs, constants] = cut(withFlags(inputs, flags), carried, sliced);
      const slices = xs.map((x, i) => (flags[carried + i] ? x.moveAxis(0, 1) : x));
      return sweep((args) => run(body, [...args, ...constants], results, batch), initial, slices, attrs).map(
        (y, i) => (i >= carried && results[i] ? y.moveAxis(1, 0) : y),
      );
    },
  };
}
