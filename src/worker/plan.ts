// What the planner hands to the runner: the steps of a program, in order.

import type { Kernel, Operand, Storage } from '../devices/kernel.js';
import type { RoutineOp } from '../protocol/primitives/routines.js';
import type { Contents } from '../protocol/primitives/storage.js';
import type { Node } from '../protocol/program.js';
import type { Spec } from '../protocol/shape.js';

/** What the kernels that update some variables together have in common. Either all of them write, or none does. */
export interface Assignment {
  /** They write nothing if any of these has failed. */
  readonly guards: readonly Storage[];
  /** Only an optimizer's step has one. It fails if the step is left out. */
  readonly receipt?: Storage;
}

export interface Launch {
  readonly kind: 'launch';
  readonly label: string;
  readonly kernel: Kernel;
  readonly reads: readonly Storage[];
  readonly writes: readonly Storage[];
  /** What a written storage is computed from, where that is not all of `reads`. */
  readonly sources?: ReadonlyMap<Storage, readonly Storage[]>;
  /** Written storages that start with another's contents. They take its memory if nothing needs it after. */
  readonly bases?: ReadonlyMap<Storage, Storage>;
  /** Makes this the update of some variables. */
  readonly assignment?: Assignment;
}

export interface Upload extends Readonly<Contents>, Spec {
  readonly kind: 'upload';
  readonly label: string;
  readonly storage: Storage;
}

/** A primitive that runs routines. Each storage is one whole value. */
export interface Run {
  readonly kind: 'run';
  readonly node: Node<RoutineOp>;
  readonly reads: readonly Storage[];
  readonly writes: readonly Storage[];
}

/** Sends a value to the page, which logs it. */
export interface Print {
  readonly kind: 'print';
  readonly value: Operand;
  readonly verbose: boolean;
}

export type Step = Launch | Upload | Run | Print;

export interface Plan {
  readonly steps: Step[];
  /** Storages that nothing will need after these steps. */
  readonly freed: Set<Storage>;
  /** What to read back at the end. */
  fetch?: Operand;
}
