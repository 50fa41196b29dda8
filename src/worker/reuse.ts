// Plans a routine's memory: an elementwise kernel writes over an input that nothing needs after it.

import type { Storage, Term } from '../devices/kernel.js';
import { isDense } from '../devices/layout.js';
import { bytesOf } from '../protocol/shape.js';
import type { Launch, Plan } from './plan.js';
import { storagesOf } from './schedule.js';

function overwriting(step: Launch, isDying: (storage: Storage) => boolean): Launch {
  if (step.kernel.kind !== 'map' || step.bases) return step;
  const { expression } = step.kernel;
  let { terms } = expression;
  const bases = new Map<Storage, Storage>();
  for (const { term, storage } of expression.stores) {
    const { dtype } = terms[term];
    const isLoadOf = (base: Storage, each: Term): boolean => each.kind === 'load' && each.storage === base;
    const isInPlace = (each: Term): boolean =>
      each.kind === 'load' && each.dtype === dtype && isDense(each.layout);
    const base = step.reads.find((read) => {
      const loads = terms.filter((each) => isLoadOf(read, each));
      return (
        isDying(read) &&
        read.bytes === bytesOf({ dtype, shape: expression.shape }) &&
        loads.length > 0 &&
        loads.every(isInPlace)
      );
    });
    if (!base) continue;
    bases.set(storage, base);
    terms = terms.map((each) => (isLoadOf(base, each) ? { kind: 'previous', dtype, storage } : each));
  }
  if (bases.size === 0) return step;
  const reads = step.reads.filter((read) => ![...bases.values()].includes(read));
  return { ...step, kernel: { kind: 'map', expression: { ...expression, terms } }, reads, bases };
}

export function reusingMemory({ steps, freed }: Plan): Plan {
  const living = new Set<Storage>();
  const isDying = (storage: Storage): boolean => freed.has(storage) && !living.has(storage);
  const backwards = steps.toReversed().map((step) => {
    const planned = step.kind === 'launch' ? overwriting(step, isDying) : step;
    for (const storage of storagesOf(step)) living.add(storage);
    return planned;
  });
  return { steps: backwards.reverse(), freed };
}
