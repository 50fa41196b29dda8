// Puts the name of the public function that the user called at the start of an error's message.

import { GradwireError, messageOf } from '../protocol/status.js';

export function named(name: string, error: unknown): GradwireError {
  const code =
    error instanceof GradwireError
      ? error.code
      : error instanceof TypeError
        ? 'INVALID_ARGUMENT'
        : 'INTERNAL';
  return new GradwireError(code, `${name}: ${messageOf(error)}`);
}

/** For public functions that are not ops, since `op` does this by itself. */
export function checking<T>(name: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw named(name, error);
  }
}

export async function checkingAsync<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw named(name, error);
  }
}
