// Every error of `gradwire/io` names the file that it is about, once.

import { GradwireError, messageOf, type StatusCode } from '../protocol/status.js';

export const damaged = (cause: string): GradwireError => new GradwireError('DATA_LOSS', cause);

export const unsupported = (cause: string): GradwireError => new GradwireError('UNIMPLEMENTED', cause);

export const tooLarge = (cause: string): GradwireError => new GradwireError('RESOURCE_EXHAUSTED', cause);

export const hasCode = (error: unknown, code: StatusCode): boolean =>
  error instanceof GradwireError && error.code === code;

/** A name from a file, whole unless it is absurdly long. */
export const quoted = (name: string): string => JSON.stringify(name.slice(0, 300));

/** By Node's `code` or a `DOMException`'s name. */
const PLATFORM_ERRORS: readonly (readonly [RegExp, StatusCode, string])[] = [
  [/^(ENOENT|NotFoundError)$/, 'NOT_FOUND', 'there is no such file or folder'],
  [/^EEXIST$/, 'ALREADY_EXISTS', 'it exists already'],
  [/^(ENOSPC|EDQUOT|EFBIG|QuotaExceededError)$/, 'RESOURCE_EXHAUSTED', 'the storage is full'],
  [/^(EACCES|EPERM|EROFS|NotAllowedError|SecurityError)$/, 'PERMISSION_DENIED', 'access is denied'],
  [/^(EISDIR|ENOTDIR|TypeMismatchError)$/, 'FAILED_PRECONDITION', 'a file and a folder are mixed up'],
  [/^(ENAMETOOLONG|ERR_INVALID_ARG_VALUE)$/, 'INVALID_ARGUMENT', 'it is not a valid path'],
];

/** What a storage threw, with a status. */
export function storageError(error: unknown): GradwireError {
  if (error instanceof GradwireError) return error;
  const { code, name } = Object(error) as { code?: unknown; name?: unknown };
  const kind = String(typeof code === 'string' ? code : name);
  const known = PLATFORM_ERRORS.find(([pattern]) => pattern.test(kind));
  return known
    ? new GradwireError(known[1], `${known[2]} (${kind})`)
    : new GradwireError('UNAVAILABLE', messageOf(error));
}

const placed = new WeakSet<Error>();

/** The error with the file's name before it, unless it names a file already. */
export function aboutFile(name: string, error: unknown): GradwireError {
  if (error instanceof GradwireError && placed.has(error)) return error;
  const code = error instanceof GradwireError ? error.code : 'INTERNAL';
  const named = new GradwireError(code, `${name}: ${messageOf(error)}`);
  named.cause = error;
  placed.add(named);
  return named;
}

export async function inFile<T>(name: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw aboutFile(name, error);
  }
}

/** Whatever a library's parser throws means that the bytes are damaged. */
export function parsing<T>(what: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof GradwireError
      ? error
      : damaged(`${what} is truncated or corrupted: ${messageOf(error)}`);
  }
}

export function checkNotCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new GradwireError('CANCELLED', `cancelled: ${messageOf(signal.reason)}`);
}
