// What the core needs to know of a trace, which takes the place of the command buffer while a function is traced.

import type { Spec } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';
import type { Stream } from '../protocol/stream.js';
import type { CallSite } from './call-site.js';
import type { Device } from './device.js';
import type { Handle } from './handle.js';
import type { Tensor } from './tensor.js';
import type { Variable } from './variable.js';

export interface Tracer {
  readonly name: string;
  /** Set for the body of a branch or a loop, all of which runs on one device. */
  readonly bodyOn?: Device;
  /** What its random ops without a seed draw from. */
  readonly stream: Stream;
  add(
    op: string,
    inputs: readonly Handle[],
    attrs: unknown,
    specs: readonly Spec[],
    device: Device,
  ): Handle[];
  /** The user's line, if this primitive could fail late. */
  siteOf(op: string, specs: readonly Spec[]): CallSite | undefined;
  /** Says that the trace holds only while `holds` gives true. */
  assume(holds: () => boolean, subject?: object): void;
  /** A variable's value at this point of the trace. */
  read(variable: Variable): Handle;
  write(variable: Variable, value: Handle): void;
  /** Computes a value for real, for a new variable to start with. */
  evaluate(value: Handle): Tensor;
}

/** Marks a handle that was made in a trace. It has no bytes, and stands for a different value at each call. */
export interface Traced {
  readonly hasEnded: boolean;
  /**
   * The real handle that it stands for, while a gradient rule that closed over it runs. At any other time this throws.
   */
  standIn(): Handle;
  /** The error for reading it while the trace runs. */
  refuseRead(): Error;
}

export const tracing: { current: Tracer | undefined } = { current: undefined };

export function withTracer<T>(tracer: Tracer | undefined, work: () => T): T {
  const outer = tracing.current;
  tracing.current = tracer;
  try {
    return work();
  } finally {
    tracing.current = outer;
  }
}

/** Starts an async op that reads values. Inside a trace nobody could await its rejection, so there it throws. */
export function outsideTraces<T>(name: string, work: () => Promise<T>): Promise<T> {
  if (!tracing.current) return work();
  const problem = `${name}: values cannot be read while ${tracing.current.name} is traced. Call it on the result`;
  throw new GradwireError('FAILED_PRECONDITION', problem);
}
