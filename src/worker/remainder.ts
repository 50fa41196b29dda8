// Rebuilds a fused kernel without the storages that found no memory, so that its other outputs are still computed.

import type { Kernel, Storage, Term } from '../devices/kernel.js';

/** Zeros stand in for what is missing. They reach only outputs that have failed already. */
export function remainderOf(kernel: Kernel, isMissing: (storage: Storage) => boolean): Kernel | undefined {
  if (kernel.kind === 'guard') return undefined;
  const isPrimitive = kernel.kind === 'primitive';
  const whole = isPrimitive ? kernel.epilogue : kernel.expression;
  if (!whole) return undefined;
  const lacksOwn = isPrimitive
    ? kernel.inputs.some(({ storage }) => isMissing(storage))
    : kernel.kind === 'reduce'
      ? isMissing(kernel.output)
      : kernel.kind === 'place' &&
        [kernel.destination, kernel.shift].some((own) => own && isMissing(own.storage));
  const terms = whole.terms.map((term): Term => {
    const isLost = 'storage' in term ? isMissing(term.storage) : term.kind === 'head' && lacksOwn;
    return isLost ? { kind: 'constant', dtype: term.dtype, value: 0 } : term;
  });
  const expression = { ...whole, terms, stores: whole.stores.filter(({ storage }) => !isMissing(storage)) };
  if (lacksOwn) return { kind: 'map', expression };
  return isPrimitive ? { ...kernel, epilogue: expression } : { ...kernel, expression };
}
