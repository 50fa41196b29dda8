import { invalid, show } from '../protocol/status.js';
import { checkSynchronous } from './arguments.js';
import { tensorsIn } from './nested.js';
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

/** Frees a tensor, or every tensor in nested arrays, objects and Maps. */
export function dispose(container: unknown): void {
  for (const tensor of tensorsIn(container)) tensor.dispose();
}
