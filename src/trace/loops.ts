// Branches and loops over flat lists of tensors, with their derivatives, each of which is another branch or loop.

import { jvp } from '../autodiff/forward.js';
import { pullBack } from '../autodiff/tape.js';
import { deviceFor } from '../core/dispatch.js';
import { reserveDraws } from '../core/draws.js';
import { constant } from '../core/operands.js';
import { primitiveWithOutputs } from '../core/primitive.js';
import { registered } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { add } from '../ops/arithmetic.js';
import { isInexact } from '../protocol/dtype.js';
import { assigns, type Attrs, type Op } from '../protocol/primitives/index.js';
import type { Routine } from '../protocol/primitives/routines.js';
import { GradwireError } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { Bodies, bodyOf } from './bodies.js';
import { inline } from './inline.js';

type Flat = (inputs: Tensor[]) => readonly Tensor[];
type Run<O extends Op> = (inputs: readonly Tensor[], attrs: Attrs<O>) => Tensor[];
type Maybe = readonly (Tensor | null)[];
type Flags = readonly boolean[];

/** A derivative is given the stream of what it differentiates, so that it draws the same numbers. */
export function branch(predicate: Tensor, ifTrue: Flat, ifFalse: Flat, stream?: Stream): Tensor[] {
  return new Bodies('cond', deviceFor([predicate]), [], 0).use((bodies) => {
    bodies.add(ifTrue);
    bodies.add(ifFalse);
    return bodies.run('Cond', [predicate], [], (operands, routines) =>
      Cond(operands, { routines, stream: stream ?? reserveDraws(bodies.draws) }),
    );
  });
}

export function repeat(test: Flat, body: Flat, initial: readonly Tensor[], stream?: Stream): Tensor[] {
  return new Bodies('whileLoop', deviceFor(initial), initial, initial.length).use((bodies) => {
    if (bodies.add(test))
      throw new GradwireError('FAILED_PRECONDITION', 'the condition must not assign a variable');
    bodies.add(body);
    return bodies.run('While', [], initial, (operands, routines, carried) =>
      While(operands, { routines, carried, stream: stream ?? reserveDraws(bodies.draws) }),
    );
  });
}

export type Course = Pick<Attrs<'Scan'>, 'length' | 'reverse'> &
  Partial<Pick<Attrs<'Scan'>, 'stream' | 'draws'>>;

/** `body` takes the state and then a slice of each of `xs`, and gives the next state and then what is to be stacked. */
export function sweep(
  body: Flat,
  initial: readonly Tensor[],
  xs: readonly Tensor[],
  course: Course,
): Tensor[] {
  const args = [...initial, ...xs];
  const specs = [...initial, ...xs.map(({ dtype, shape }) => ({ dtype, shape: shape.slice(1) }))];
  return new Bodies('scan', deviceFor(args), specs, initial.length).use((bodies) => {
    bodies.add(body);
    const { length, reverse, draws = bodies.draws, stream = reserveDraws(draws * length) } = course;
    return bodies.run('Scan', [], args, (operands, routines, carried) =>
      Scan(operands, { routines, carried, sliced: xs.length, length, reverse, draws, stream }),
    );
  });
}

const orZeros = (given: Maybe, like: readonly Tensor[]): Tensor[] =>
  like.map((x, i) => given[i] ?? constant(x, 0));
const pick = <T>(items: readonly T[], flags: Flags): T[] => items.filter((_, i) => flags[i]);

/** The inverse of `pick`, with nulls for the rest. */
function spread(picked: readonly Tensor[], flags: Flags): (Tensor | null)[] {
  let next = 0;
  return flags.map((flag) => (flag ? picked[next++] : null));
}

/** Cuts a list into parts of these lengths, and the rest. */
export function cut<T>(items: readonly T[], ...lengths: number[]): T[][] {
  const rest = [...items];
  return [...lengths.map((length) => rest.splice(0, length)), rest];
}

/**
 * Repeats a routine for its derivative. Its random ops draw the same numbers as the first time, and it prints nothing.
 */
const again = (routine: Routine, inputs: readonly Tensor[], varies?: Flags): Tensor[] =>
  inline(bodyOf(routine, varies), inputs, { base: { call: 0 }, isSilent: true });

/** Which results of one run have a derivative with respect to the flagged inputs. */
function reachedFrom(routine: Routine, flags: Flags): boolean[] {
  const { inputs, nodes, outputs } = bodyOf(routine, flags);
  const reached = new Set(pick(inputs, flags));
  for (const { op, inputs, outputs } of nodes) {
    if (assigns(op) || registered(op) === null || !inputs.some((input) => reached.has(input))) continue;
    for (const output of outputs) if (isInexact(output.dtype)) reached.add(output);
  }
  return outputs.map((output) => reached.has(output));
}

/**
 * Adds the flags that `next` gives until it gives no new one. A loop's derivative leaves out the state that this does not
 * reach, since zeros in its place would turn into NaN at an infinite slope.
 */
export function closure(flags: Flags, next: (flags: Flags) => Flags): Flags {
  const added = next(flags);
  const more = flags.map((flag, i) => flag || Boolean(added[i]));
  return more.every((flag, i) => flag === flags[i]) ? flags : closure(more, next);
}

/** Which inputs of a loop's body vary in some turn, if the flagged ones do in the first. */
const varying = (body: Routine, flags: Flags, carried: number): Flags =>
  closure(flags, (now) => reachedFrom(body, now).slice(0, carried));

/** The gradients of the wanted inputs of one run. */
function gradientsOf(routine: Routine, inputs: readonly Tensor[], dys: Maybe, wanted: Flags): Tensor[] {
  const gradients = pullBack((xs) => again(routine, xs, wanted), inputs, dys, wanted);
  return pick(orZeros(gradients, inputs), wanted);
}

/** One run, and the tangents of its wanted results. */
function withTangents(
  routine: Routine,
  inputs: readonly Tensor[],
  tangents: Maybe,
  wanted: Flags,
): [Tensor[], Tensor[]] {
  const moves = tangents.map(Boolean);
  const run = (...moving: Tensor[]): Tensor[] =>
    again(
      routine,
      spread(moving, moves).map((x, i) => x ?? inputs[i]),
      moves,
    );
  const { value, tangent } = jvp(run, pick(inputs, moves), pick(tangents, moves) as Tensor[]);
  return [value, pick(tangent, wanted)];
}

// Marked as pure, these three leave the tape and the tracer out of a bundle that has no branch or loop.
const Cond: Run<'Cond'> = /* @__PURE__ */ primitiveWithOutputs('Cond', {
  saves: 'inputs',
  gradient(_, [predicate, ...inputs], { attrs: { routines, stream }, dys, wanted: [, ...wanted] }) {
    const [ifTrue, ifFalse] = routines.map((routine) => () => gradientsOf(routine, inputs, dys, wanted));
    return [null, ...spread(branch(predicate, ifTrue, ifFalse, stream), wanted)];
  },
  // Forward mode cannot be derived from the gradient here, because a branch may hold a `whileLoop`, which has no
  // gradient.
  tangent([, ...tangents], [predicate, ...inputs], { routines, stream }) {
    const [first, second] = routines.map((routine) => reachedFrom(routine, tangents.map(Boolean)));
    const moves = first.map((flag, i) => flag || second[i]);
    const [ifTrue, ifFalse] = routines.map(
      (routine) => () => withTangents(routine, inputs, tangents, moves)[1],
    );
    return spread(branch(predicate, ifTrue, ifFalse, stream), moves);
  },
});

const While: Run<'While'> = /* @__PURE__ */ primitiveWithOutputs('While', {
  saves: 'nothing',
  gradient() {
    throw new GradwireError(
      'UNIMPLEMENTED',
      'a loop of unknown length has no reverse-mode gradient. Use scan, or jvp',
    );
  },
  tangent(tangents, inputs, { routines: [test, body], carried, stream }) {
    const [initial, constants] = cut(inputs, carried);
    const moves = varying(body, tangents.map(Boolean), carried).slice(0, carried);
    const step = (both: Tensor[]): Tensor[] => {
      const [state, moving] = cut(both, carried);
      const given = [...spread(moving, moves), ...tangents.slice(carried)];
      return withTangents(body, [...state, ...constants], given, moves).flat();
    };
    const goesOn = (both: Tensor[]): Tensor[] => again(test, [...both.slice(0, carried), ...constants]);
    const last = repeat(goesOn, step, [...initial, ...pick(orZeros(tangents, initial), moves)], stream);
    return spread(last.slice(carried), moves);
  },
});

const Scan: Run<'Scan'> = /* @__PURE__ */ primitiveWithOutputs('Scan', {
  saves: 'inputs',
  // A tape keeps only the inputs. The state of each turn is found again, and then the turns are undone in reverse.
  gradient(_, inputs, { attrs, dys, wanted }) {
    const {
      routines: [body],
      carried,
      sliced,
    } = attrs;
    const [initial, xs, constants] = cut(inputs, carried, sliced);
    const dStacks = dys.slice(carried);
    const [moves, wantedXs, wantedConstants] = cut(varying(body, wanted, carried), carried, sliced);
    const effects = moves.map((flag, i) =>
      flag
        ? reachedFrom(
            body,
            inputs.map((_, j) => i === j),
          )
        : [],
    );
    const matters = closure(dys.map(Boolean), (now) => effects.map((row) => pick(row, now).includes(true)));
    const [wantedState, hasGradient] = [moves.map((flag, i) => flag && matters[i]), dStacks.map(Boolean)];
    const counts = [wantedState, wantedXs, wantedConstants].map((flags) => pick(flags, flags).length);

    const remember = (args: Tensor[]): Tensor[] => [
      ...again(body, [...args, ...constants]).slice(0, carried),
      ...args.slice(0, carried),
    ];
    const states = sweep(remember, initial, xs, attrs).slice(carried);
    const undo = (args: Tensor[]): Tensor[] => {
      const [dState, sums, own, dy] = cut(args, counts[0], counts[2], carried + sliced);
      const seeds = [...spread(dState, wantedState), ...spread(dy, hasGradient)];
      const all = gradientsOf(body, [...own, ...constants], seeds, [
        ...wantedState,
        ...wantedXs,
        ...wantedConstants,
      ]);
      const [dBefore, dx, dConstants] = cut(all, counts[0], counts[1]);
      return [...dBefore, ...sums.map((sum, i) => add(sum, dConstants[i])), ...dx];
    };
    const start = [
      ...pick(orZeros(dys, initial), wantedState),
      ...pick(orZeros([], constants), wantedConstants),
    ];
    const slices = [...states, ...xs, ...(pick(dStacks, hasGradient) as Tensor[])];
    const [dInitial, dConstants, dXs] = cut(
      sweep(undo, start, slices, { ...attrs, reverse: !attrs.reverse }),
      counts[0],
      counts[2],
    );
    return [
      ...spread(dInitial, wantedState),
      ...spread(dXs, wantedXs),
      ...spread(dConstants, wantedConstants),
    ];
  },
  tangent(tangents, inputs, attrs) {
    const {
      routines: [body],
      carried,
      sliced,
    } = attrs;
    const [initial, xs, constants] = cut(inputs, carried, sliced);
    const [, xTangents, constantTangents] = cut(tangents, carried, sliced);
    const varies = varying(body, tangents.map(Boolean), carried);
    const [moves, xMoves] = cut(varies, carried, sliced);
    const wanted = [...moves, ...reachedFrom(body, varies).slice(carried)];
    const start = pick(orZeros(tangents, initial), moves);
    const step = (args: Tensor[]): Tensor[] => {
      const [state, moving, x, xMoving] = cut(args, carried, start.length, sliced);
      const given = [...spread(moving, moves), ...spread(xMoving, xMoves), ...constantTangents];
      const [values, next] = withTangents(body, [...state, ...x, ...constants], given, wanted);
      return [...values.slice(0, carried), ...next];
    };
    const results = sweep(
      step,
      [...initial, ...start],
      [...xs, ...(pick(xTangents, xMoves) as Tensor[])],
      attrs,
    );
    return spread(results.slice(carried), wanted);
  },
});
