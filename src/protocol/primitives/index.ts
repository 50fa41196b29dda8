// Every primitive that a program can hold. The passes, the planner and the server all read these records.

import { DEVICE_NAMES, type DeviceName } from '../devices.js';
import { checkLimits, type Spec } from '../shape.js';
import { elementwisePrimitives } from './elementwise.js';
import { kernelPrimitives } from './kernels.js';
import type { Primitive } from './record.js';
import { reductionPrimitives } from './reductions.js';
import { routinePrimitives } from './routines.js';
import { storagePrimitives } from './storage.js';
import { viewPrimitives } from './views.js';

const records = {
  ...storagePrimitives,
  ...viewPrimitives,
  ...elementwisePrimitives,
  ...reductionPrimitives,
  ...kernelPrimitives,
  ...routinePrimitives,
};

type Records = typeof records;

export type Op = keyof Records;

export const PRIMITIVES: Readonly<Record<Op, Primitive>> = records;

/** The named, plain-data arguments of a primitive. */
export type Attrs<O extends Op> = Parameters<Records[O]['shape']>[1];

/** The primitives whose records list their kernels. Each has a composite. */
export type CompositeOp = { [O in Op]: Records[O] extends { kernels: unknown } ? O : never }[Op];

/** The primitives that a device must have a kernel for. */
export type OpOn<Device extends DeviceName> = {
  [O in Op]: Records[O] extends { kernels: readonly (infer Listed)[] }
    ? Device extends Listed
      ? O
      : never
    : O;
}[Op];

/** A graph also has nodes that are no primitives, such as placeholders. Those have no traits. */
export const traitsOf = (op: string): Partial<Primitive> => PRIMITIVES[op as Op] ?? {};

export const checksInputs = (op: string): boolean => traitsOf(op).describeFailure !== undefined;

export const assigns = (op: string): boolean => traitsOf(op).assigns === true;

/** A remote device, or `'auto'` before it has chosen, could be of any kind. So all kinds must have the kernel. */
export function hasKernel(op: Op, device: string): boolean {
  const { kernels } = PRIMITIVES[op];
  return !kernels || kernels.length === DEVICE_NAMES.length || kernels.includes(device as DeviceName);
}

export function takesAll(op: Op, inputs: readonly Spec[]): boolean {
  const { takes } = PRIMITIVES[op];
  return !takes || inputs.every(({ dtype }) => takes(dtype));
}

export const takesPacked = (op: Op, index: number, inputs: readonly Spec[], attrs: unknown): boolean =>
  PRIMITIVES[op].takesPacked?.(index, inputs, attrs as never) === true;

export function inferSpecs<O extends Op>(op: O, inputs: readonly Spec[], attrs: Attrs<O>): Spec[] {
  const result = PRIMITIVES[op].shape(inputs, attrs as never);
  const specs = Array.isArray(result) ? result : [result];
  for (const { shape } of specs) checkLimits(shape);
  return specs;
}
