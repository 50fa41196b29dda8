import { checkSynchronous } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { findAll, tensorsIn } from './nested.js';
import { closeScope, openScope } from './scope.js';
import { Tensor } from './tensor.js';

/**
 * Runs `fn`, then frees every tensor that it made and did not return or `keep`. It never frees a variable.
 * `fn` must not be async.
 */
export function tidy<T>(fn: () => T): T;
export function tidy<T>(name: string, fn: () => T): T;
export function tidy<T>(first: string | (() => T), second?: () => T): T {
  const fn = typeof first === 'string' ? second : first;
  if (typeof fn !== 'function') throw invalid(`tidy: expected a function, not ${show(fn)}`);
  const mark = openScope();
  let survivors: Tensor | Set<Tensor> | undefined;
  try {
    const result = checkSynchronous('tidy', fn());
    survivors = result instanceof Tensor ? result : tensorsIn(result);
    return result;
  } finally {
    closeScope(mark, survivors);
  }
}

/** Exempts a tensor from every `tidy` around it. */
export function keep<T extends Tensor>(tensor: T): T {
  if (!(tensor instanceof Tensor)) throw invalid(`keep: expected a tensor, not ${show(tensor)}`);
  tensor.kept = true;
  return tensor;
}

/** An object's own `dispose` may pass the object itself to `dispose`. */
const beingDisposed = new Set<unknown>();

/** Frees a tensor, a module, an optimizer, a jitted function or anything else with a `dispose`, also in nested arrays, objects and Maps. */
export function dispose(container: unknown): void {
  const isOwner = (value: unknown): value is { dispose(): void } =>
    typeof (value as Tensor | undefined)?.dispose === 'function' && !beingDisposed.has(value);
  for (const owner of findAll(container, isOwner)) {
    beingDisposed.add(owner);
    try {
      owner.dispose();
    } finally {
      beingDisposed.delete(owner);
    }
  }
  for (const tensor of tensorsIn(container)) tensor.dispose();
}
