// Programs that are planned once and run many times, and the primitives that run them.

import type { Node } from '../program.js';
import type { Spec } from '../shape.js';
import type { Stream } from '../stream.js';
import { family } from './record.js';

/** Its values have ids from 0 up to `valueCount`, and the first of them are its inputs. It holds no upload. */
export interface Routine {
  readonly inputs: readonly Spec[];
  /** The inputs that it uses up, so that it can update them in place. One that is still needed is copied when it is written. */
  readonly consumed: readonly number[];
  readonly nodes: Node[];
  readonly valueCount: number;
  readonly outputs: readonly number[];
  readonly results: readonly Spec[];
  readonly fuses: boolean;
}

export interface Running {
  readonly routines: readonly Routine[];
  /** Where the random ops inside start to draw. */
  readonly stream: Stream;
  /** Switches off the prints inside, for a run that is repeated only for a derivative. */
  readonly isSilent?: boolean;
}

export interface Looping extends Running {
  /** How many of the first inputs, and of the body's first results, pass from one turn to the next. */
  readonly carried: number;
}

export interface Scanning extends Looping {
  /** How many inputs after the carried ones give each turn a slice of their first axis. */
  readonly sliced: number;
  readonly length: number;
  readonly reverse: boolean;
  /** How far the stream moves from one slice to the next. */
  readonly draws: number;
}

type Inputs = readonly Spec[];

/** The routine's own inputs are the last of the primitive's. */
const asTraced = (index: number, inputs: Inputs, { routines }: Running): boolean =>
  routines[0].inputs.at(index - inputs.length)?.quantization !== undefined;

export const routinePrimitives = family({
  /** Only the first call with an id carries its routine across. */
  Call: { shape: (_: Inputs, { routines }: Running & { id: number }): Spec[] => [...routines[0].results] },

  /** Takes a predicate, then the inputs of both routines. Runs the first if it holds, else the second. */
  Cond: {
    shape: (_: Inputs, { routines }: Running): Spec[] => [...routines[0].results],
    takesPacked: asTraced,
  },

  /** Runs the second routine as long as the first gives true. */
  While: {
    shape: (inputs: Inputs, { carried }: Looping): Spec[] => inputs.slice(0, carried),
    takesPacked: asTraced,
  },

  /** The body's results after the carried ones are stacked. */
  Scan: {
    shape: (_: Inputs, { routines, carried, length }: Scanning): Spec[] =>
      routines[0].results.map(({ dtype, shape }, i) => ({
        dtype,
        shape: i < carried ? shape : [length, ...shape],
      })),
    takesPacked: asTraced,
  },
});

export type RoutineOp = keyof typeof routinePrimitives;

export const runsRoutines = (op: string): op is RoutineOp => op in routinePrimitives;
