// Lets a loss or a metric say how many values its mean is over, so that `fit` can weigh each batch by that.

import type { Handle } from '../core/handle.js';
import { Tensor } from '../core/tensor.js';
import { tracing, type Tracer } from '../core/tracing.js';

let listening: { readonly tracer: Tracer | undefined; readonly counts: (number | Handle)[] } | undefined;

/** Whether `fit` or `evaluate` is calling a loss or a metric. */
export const isScoring = (): boolean => listening !== undefined && listening.tracer === tracing.current;

/** Gives the count back. */
export function noteCount<Count extends number | Tensor>(count: Count): Count {
  if (isScoring()) listening!.counts.push(count instanceof Tensor ? count.handle : (count as number));
  return count;
}

/** Runs `work` in a trace, where no handle is freed. Gives its result, and the count of its mean if it took exactly one. */
export function withCount<T>(work: () => T): [T, number | Tensor | undefined] {
  const [outer, counts] = [listening, [] as (number | Handle)[]];
  listening = { tracer: tracing.current, counts };
  try {
    const result = work();
    const count = counts.length === 1 ? counts[0] : undefined;
    return [result, typeof count === 'object' ? new Tensor(count) : count];
  } finally {
    listening = outer;
  }
}
