// Plans the primitives that write blocks into a larger tensor, or view blocks of one.

import type { Operand } from '../devices/kernel.js';
import { denseLayout, regionLayout } from '../devices/layout.js';
import type { Region } from '../protocol/primitives/views.js';
import type { NodeOf } from '../protocol/program.js';
import type { Scheduler } from './scheduler.js';
import { ancestry, type Value } from './value.js';

/** Where each part lies when they are joined along an axis. */
export function regionsAlong(axis: number, parts: readonly Value[]): Region[] {
  let end = 0;
  return parts.map(({ shape }) => {
    const begin = shape.map((_, each) => (each === axis ? end : 0));
    end += shape[axis];
    return { begin, steps: shape.map(() => 1) };
  });
}

const blockOf = (whole: Operand, part: Value, region: Region): Operand => ({
  ...whole,
  ...regionLayout(whole.shape, part.shape, region),
});

export function planConcat(
  scheduler: Scheduler,
  { attrs, label }: NodeOf<'Concat'>,
  parts: Value[],
  output: Value,
): void {
  const whole = scheduler.settleNew(output);
  regionsAlong(attrs.axis, parts).forEach((region, i) => {
    const part = parts[i];
    if (part.size === 0) return;
    const expression = scheduler.consume(part, denseLayout(part.shape));
    const destination = blockOf(whole, part, region);
    scheduler.launch(label, { kind: 'place', expression, destination }, expression, {
      writes: [whole.storage],
    });
  });
}

/** The output, the shift, and the status buffer that an assignment tests. */
const UPDATE_STORAGES = 3;

export function planSliceUpdate(
  scheduler: Scheduler,
  { attrs, label }: NodeOf<'SliceUpdate'>,
  [x, update, shiftValue]: Value[],
  output: Value,
  isAssignment: boolean,
): void {
  const base = scheduler.storeWhole(x);
  if (update.size === 0) return scheduler.table.settle(output, base);
  const shift = shiftValue && { storage: scheduler.storeDense(shiftValue).storage, unit: attrs.shiftUnit! };
  const reads = shift ? [shift.storage] : [];
  // A kernel that read the variable could not update it in place.
  const readsBase = [...ancestry([update]).stored].some(({ stored }) => stored?.storage === base.storage);
  if (isAssignment && readsBase) scheduler.store(update);
  // An assignment may be skipped, so its kernel must not be the one that also stores other values.
  const expression = scheduler.consume(update, denseLayout(update.shape), UPDATE_STORAGES, !isAssignment);
  const loads = expression.terms.flatMap((term) => (term.kind === 'load' ? [term.storage] : []));
  const whole = scheduler.settleNew(output);
  scheduler.launch(
    label,
    { kind: 'place', expression, destination: blockOf(whole, update, attrs), shift },
    expression,
    {
      reads,
      writes: [whole.storage],
      bases: new Map([[whole.storage, base.storage]]),
      assignment: isAssignment ? { guards: [base.storage, ...reads, ...loads] } : undefined,
    },
  );
}
