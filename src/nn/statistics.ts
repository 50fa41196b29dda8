// Lets a layer change its moving statistics as part of the optimizer's step, so that a step which is left out changes nothing.

import type { Handle } from '../core/handle.js';
import { Tensor } from '../core/tensor.js';
import { tracing, type Tracer } from '../core/tracing.js';
import type { Update, Variable } from '../core/variable.js';

let step: { readonly tracer: Tracer | undefined; readonly next: Map<Variable, Handle> } | undefined;

const statistics = new WeakSet<Variable>();

/** Says that the variable is a moving average, which needs the digits of a float32 at least. */
export function markStatistic(variable: Variable): Variable {
  statistics.add(variable);
  return variable;
}

export const isStatistic = (variable: Variable): boolean => statistics.has(variable);

/** Outside `minimize`, and in a branch or a loop inside it, the variable is assigned at once. */
export function updateStatistic(variable: Variable, change: (current: Tensor) => Tensor): void {
  if (!step || step.tracer !== tracing.current) return variable.assign(change(variable));
  const earlier = step.next.get(variable);
  step.next.set(variable, change(earlier ? new Tensor(earlier) : variable).handle.retain());
  earlier?.release();
}

/** Runs `work`, and gives its result with the updates that it asked for. Their tensors are left to the caller's scope. */
export function withStatistics<T>(work: () => T): [T, Update[]] {
  const [outer, next] = [step, new Map<Variable, Handle>()];
  step = { tracer: tracing.current, next };
  try {
    return [work(), [...next].map(([variable, handle]) => [variable, new Tensor(handle)])];
  } finally {
    step = outer;
    for (const handle of next.values()) handle.release();
  }
}
