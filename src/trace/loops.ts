// Branches and loops over flat lists of tensors, with their derivatives, each of which is another branch or loop.

import { jvp } from '../autodiff/forward.js';
import { pullBack } from '../autodiff/pull-back.js';
import { deviceFor } from '../core/dispatch.js';
import { reserveDraws } from '../core/draws.js';
import { constant } from '../core/operands.js';
import { register } from '../core/rules.js';
import type { Tensor } from '../core/tensor.js';
import { add } from '../ops/arithmetic.js';
import type { Attrs } from '../protocol/primitives.js';
import type { Routine } from '../protocol/routines.js';
import { GradwireError } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import { Bodies, bodyOf } from './bodies.js';
import { inline } from './inline.js';

type Flat = (inputs: Tensor[]) => readonly Tensor[];
type Maybe = readonly (Tensor | null)[];

/** A derivative is given the stream of what it differentiates, so that it draws the same numbers. */
export function branch(predicate: Tensor, ifTrue: Flat, ifFalse: Flat, stream?: Stream): Tensor[] {
  return new Bodies('cond', deviceFor([predicate]), [], 0).use((bodies) => {
    bodies.add(ifTrue);
    bodies.add(ifFalse);
    return bodies.run('Cond', [predicate], [], (routines) => ({
      routines,
      stream: stream ?? reserveDraws(bodies.draws),
    }));
  });
}

export function repeat(test: Flat, body: Flat, initial: readonly Tensor[], stream?: Stream): Tensor[] {
  return new Bodies('whileLoop', deviceFor(initial), initial, initial.length).use((bodies) => {
    if (bodies.add(test))
      throw new GradwireError('FAILED_PRECONDITION', 'the condition must not assign a variable');
    bodies.add(body);
    return bodies.run('While', [], initial, (routines, carried) => ({
      routines,
      carried,
      stream: stream ?? reserveDraws(bodies.draws),
    }));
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
    return bodies.run('Scan', [], args, (routines, carried) => ({
      routines,
      carried,
      sliced: xs.length,
      length,
      reverse,
      draws,
      stream,
    }));
  });
}

const isFloat = ({ dtype }: Tensor): boolean => dtype === 'float32';
const orZeros = (given: Maybe, like: readonly Tensor[]): Tensor[] =>
  like.map((x, i) => given[i] ?? constant(x, 0));
const pick = <T>(items: readonly T[], flags: readonly boolean[]): T[] => items.filter((_, i) => flags[i]);

/** The inverse of `pick`, with nulls for the rest. */
function spread(picked: readonly Tensor[], flags: readonly boolean[]): (Tensor | null)[] {
  let next = 0;
  return flags.map((flag) => (flag ? picked[next++] : null));
}

/** Cuts a list into parts of these lengths, and the rest. */
function cut<T>(items: readonly T[], ...lengths: number[]): T[][] {
  const rest = [...items];
  return [...lengths.map((length) => rest.splice(0, length)), rest];
}

/** Inside a derivative, a routine draws where it did the first time: from the start of its turn. */
function again(routine: Routine, inputs: readonly Tensor[]): Tensor[] {
  const body = bodyOf(routine);
  return inline(body, inputs, { base: { call: 0 } });
}

/** The gradients of the wanted inputs of one run. */
const gradientsOf = (
  routine: Routine,
  inputs: readonly Tensor[],
  dys: Maybe,
  wanted: readonly boolean[],
): Tensor[] =>
  pick(
    orZeros(
      pullBack((xs) => again(routine, xs), inputs, dys, wanted),
      inputs,
    ),
    wanted,
  );

register<Attrs<'Cond'>>('Cond', {
  saves: 'inputs',
  gradient(_, [predicate, ...inputs], { attrs: { routines, stream }, dys, wanted: [, ...wanted] }) {
    const [ifTrue, ifFalse] = routines.map((routine) => () => gradientsOf(routine, inputs, dys, wanted));
    return [null, ...spread(branch(predicate, ifTrue, ifFalse, stream), wanted)];
  },
});

/** One run, and the tangents of its float results. */
function withTangents(routine: Routine, inputs: readonly Tensor[], tangents: Maybe): [Tensor[], Tensor[]] {
  const moves = tangents.map(Boolean);
  const run = (...moving: Tensor[]): Tensor[] =>
    again(
      routine,
      spread(moving, moves).map((x, i) => x ?? inputs[i]),
    );
  const { value, tangent } = jvp(run, pick(inputs, moves), pick(tangents, moves) as Tensor[]);
  return [value, tangent.filter(isFloat)];
}

register<Attrs<'While'>>('While', {
  saves: 'nothing',
  gradient() {
    throw new GradwireError(
      'UNIMPLEMENTED',
      'a loop of unknown length has no reverse-mode gradient. Use scan, or jvp',
    );
  },
  tangent(tangents, inputs, { routines: [test, body], carried, stream }) {
    const [[initial, constants], [initialTangents, constantTangents]] = [
      cut(inputs, carried),
      cut(tangents, carried),
    ];
    const floats = initial.map(isFloat);
    const step = (both: Tensor[]): Tensor[] => {
      const [state, moving] = cut(both, carried);
      return withTangents(
        body,
        [...state, ...constants],
        [...spread(moving, floats), ...constantTangents],
      ).flat();
    };
    const goesOn = (both: Tensor[]): Tensor[] => again(test, [...both.slice(0, carried), ...constants]);
    const last = repeat(
      goesOn,
      step,
      [...initial, ...pick(orZeros(initialTangents, initial), floats)],
      stream,
    );
    return spread(last.slice(carried), floats);
  },
});

register<Attrs<'Scan'>>('Scan', {
  saves: 'inputs',
  // A tape keeps only the inputs. The state of each turn is found again, and then the turns are undone in reverse.
  gradient(_, inputs, { attrs, dys, outputs, wanted }) {
    const {
      routines: [body],
      carried,
      sliced,
    } = attrs;
    const [initial, xs, constants] = cut(inputs, carried, sliced);
    const [dLast, dStacks] = cut(dys, carried);
    const [, wantedXs, wantedConstants] = cut(wanted, carried, sliced);
    const [floats, hasGradient] = [initial.map(isFloat), dStacks.map(Boolean)];
    const counts = [floats, wantedXs, wantedConstants].map((flags) => pick(flags, flags).length);

    const remember = (args: Tensor[]): Tensor[] => [
      ...again(body, [...args, ...constants]).slice(0, carried),
      ...args.slice(0, carried),
    ];
    const states = sweep(remember, initial, xs, attrs).slice(carried);
    const undo = (args: Tensor[]): Tensor[] => {
      const [dState, sums, own, dy] = cut(args, counts[0], counts[2], carried + sliced);
      const seeds = [...spread(dState, floats), ...spread(dy, hasGradient)];
      const all = gradientsOf(body, [...own, ...constants], seeds, [
        ...floats,
        ...wantedXs,
        ...wantedConstants,
      ]);
      const [dBefore, dx, dConstants] = cut(all, counts[0], counts[1]);
      return [...dBefore, ...sums.map((sum, i) => add(sum, dConstants[i])), ...dx];
    };
    const start = [
      ...pick(orZeros(dLast, outputs.slice(0, carried)), floats),
      ...pick(orZeros([], constants), wantedConstants),
    ];
    const slices = [...states, ...xs, ...(pick(dStacks, hasGradient) as Tensor[])];
    const [dInitial, dConstants, dXs] = cut(
      sweep(undo, start, slices, { ...attrs, reverse: !attrs.reverse }),
      counts[0],
      counts[2],
    );
    return [...spread(dInitial, floats), ...spread(dXs, wantedXs), ...spread(dConstants, wantedConstants)];
  },
  tangent(tangents, inputs, attrs) {
    const {
      routines: [body],
      carried,
      sliced,
    } = attrs;
    const [initial, xs, constants] = cut(inputs, carried, sliced);
    const [initialTangents, xTangents, constantTangents] = cut(tangents, carried, sliced);
    const [floats, moves] = [initial.map(isFloat), xTangents.map(Boolean)];
    const start = pick(orZeros(initialTangents, initial), floats);
    const step = (args: Tensor[]): Tensor[] => {
      const [state, moving, x, xMoving] = cut(args, carried, start.length, sliced);
      const given = [...spread(moving, floats), ...spread(xMoving, moves), ...constantTangents];
      const [values, next] = withTangents(body, [...state, ...x, ...constants], given);
      return [...values.slice(0, carried), ...next];
    };
    const results = sweep(
      step,
      [...initial, ...start],
      [...xs, ...(pick(xTangents, moves) as Tensor[])],
      attrs,
    );
    return spread(
      results.slice(carried),
      body.results.map(({ dtype }) => dtype === 'float32'),
    );
  },
});
