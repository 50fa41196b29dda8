// Ties ops to an AbortSignal. The worker knows a signal by a number.

import { checkFunction, checkSignal, checkSynchronous } from '../protocol/arguments.js';
import { ABORTED, errorOf, GradwireError } from '../protocol/status.js';
import { context } from './dispatch.js';
import { everyEngine } from './engine.js';
import { checking } from './naming-errors.js';
import { tracing } from './tracing.js';

const ids = new WeakMap<AbortSignal, number>();
let lastId = 0;

function idOf(signal: AbortSignal): number {
  if (!ids.has(signal)) {
    const id = ++lastId;
    ids.set(signal, id);
    signal.addEventListener('abort', () => {
      for (const { ending, engine } of everyEngine()) if (!ending) void engine.cancel(id);
    });
  }
  return ids.get(signal)!;
}

/** Runs `work` under a signal. With none, the ops of `work` are safe from an enclosing signal. */
export function underSignal<T>(signal: AbortSignal | undefined, work: () => T): T {
  const outer = context.abort;
  context.abort = signal && { signal, id: idOf(signal) };
  try {
    return work();
  } finally {
    context.abort = outer;
  }
}

/**
 * Runs `fn`, which must not be async. An abort cancels those of its ops that have not yet run: their results take no
 * memory and read as `CANCELLED`, and a variable keeps the last value that it got.
 */
export function withSignal<T>(signal: AbortSignal, fn: () => T): T {
  checking('withSignal', () => {
    checkSignal(signal);
    checkFunction(fn);
    if (tracing.current)
      throw new GradwireError('FAILED_PRECONDITION', 'it cannot be traced. Put it around the call');
    if (signal.aborted) throw errorOf(ABORTED);
  });
  const outer = context.abort?.signal;
  return checkSynchronous('withSignal', underSignal(outer ? AbortSignal.any([outer, signal]) : signal, fn));
}
