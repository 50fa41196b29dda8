// Finds the tensors that a function's result is differentiable in, besides its arguments.

import { context, withRecorders, type Call, type Recorder } from '../core/dispatch.js';
import type { Handle } from '../core/handle.js';
import { rulesOf } from '../core/rules.js';
import { Tensor } from '../core/tensor.js';
import { isInexact } from '../protocol/dtype.js';

/**
 * Runs `work`, and also finds the float tensors other than `args` that its result depends on: those that it closed
 * over.
 */
export function withClosedOver<T>(
  args: readonly Tensor[],
  work: () => T,
  valueOf: (result: T) => Tensor,
): [T, Tensor[]] {
  const { recorders } = context;
  if (recorders.length === 0) return [work(), []];
  const calls: Call[] = [];
  const own = new Set(args.map(({ handle }) => handle.key));
  // Each is retained, since the function may dispose it.
  const outside = new Map<number, Handle>();
  const use = (handle: Handle): void => {
    const { key, dtype } = handle;
    if (isInexact(dtype) && !own.has(key) && !outside.has(key)) outside.set(key, handle.retain());
  };
  const recorder: Recorder = {
    standsFor: recorders,
    record(call) {
      call.inputs.forEach(use);
      for (const { key } of call.outputs) own.add(key);
      if (rulesOf(call) !== null) calls.push(call);
    },
  };
  try {
    const result = withRecorders([...recorders, recorder], work);
    const { handle } = valueOf(result);
    use(handle);
    const needed = new Set([handle.key]);
    for (const { inputs, outputs } of calls.reverse())
      if (outputs.some(({ key }) => needed.has(key))) for (const { key } of inputs) needed.add(key);
    return [
      result,
      [...outside.values()].filter(({ key }) => needed.has(key)).map((each) => new Tensor(each)),
    ];
  } finally {
    for (const handle of outside.values()) handle.release();
  }
}
