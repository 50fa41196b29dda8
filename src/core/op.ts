// Turns a function of tensors into a public op.

import { context, dispatch } from './dispatch.js';
import { named } from './naming-errors.js';
import { mapLeaves, tensorsIn } from './nested.js';
import { placement } from './placement.js';
import { closeScope, isOwned, openScope, ownedSince } from './scope.js';
import { Tensor } from './tensor.js';

/** Lets `null` stand for each optional argument. */
export type OrNull<Args extends unknown[]> = {
  [I in keyof Args]: undefined extends Args[I] ? Args[I] | null : Args[I];
};

/** An op may return an input as it is, but a user must get tensors that can be disposed one by one. */
function distinct<Result>(result: Result, mark: number): Result {
  if (result instanceof Tensor && isOwned(result, mark)) return result;
  const fresh = ownedSince(mark);
  return mapLeaves(result, (leaf) =>
    leaf instanceof Tensor && !fresh.delete(leaf) ? dispatch('Identity', [leaf], undefined)[0] : leaf,
  ) as Result;
}

/** The op frees its temporaries, takes `null` as a default, and puts its name on its errors and its kernels. */
// This lets a bundler leave out an op that is not used.
/* @__NO_SIDE_EFFECTS__ */
export function op<Args extends unknown[], Result>(
  name: string,
  compute: (...args: Args) => Result,
): (...args: OrNull<Args>) => Result {
  const wrapped = (...args: unknown[]): Result => {
    for (let i = 0; i < args.length; i++) args[i] ??= undefined;
    const isOutermost = context.label === undefined;
    if (isOutermost) context.label = name;
    const outerDevice = placement.device;
    const mark = openScope();
    let survivors: Tensor | Set<Tensor> | undefined;
    try {
      // The constants that it makes must lie beside its arguments.
      if (placement.hasSeveral && (isOutermost || !outerDevice))
        placement.device = placement.choose([...tensorsIn(args)].map((x) => x.placement));
      let result = compute(...(args as Args));
      if (isOutermost) result = distinct(result, mark);
      survivors = result instanceof Tensor ? result : tensorsIn(result);
      return result;
    } catch (error) {
      throw isOutermost ? named(name, error) : error;
    } finally {
      if (isOutermost) context.label = undefined;
      placement.device = outerDevice;
      closeScope(mark, survivors);
    }
  };
  return Object.defineProperty(wrapped, 'name', { value: name });
}

/** Runs `work` as part of the op `label`. With no label it runs as a user's code does, outside any op. */
export function labelled<T>(label: string | undefined, work: () => T): T {
  const outer = context.label;
  context.label = label;
  try {
    return work();
  } finally {
    context.label = outer;
  }
}
