/** The TensorFlow status names that Gradwire's errors carry. */
export type StatusCode =
  | 'CANCELLED'
  | 'INVALID_ARGUMENT'
  | 'DEADLINE_EXCEEDED'
  | 'NOT_FOUND'
  | 'ALREADY_EXISTS'
  | 'RESOURCE_EXHAUSTED'
  | 'FAILED_PRECONDITION'
  | 'OUT_OF_RANGE'
  | 'UNIMPLEMENTED'
  | 'INTERNAL'
  | 'UNAVAILABLE'
  | 'DATA_LOSS'
  | 'PERMISSION_DENIED'
  | 'UNAUTHENTICATED';

/** An error as plain data. An `Error` loses its class and its fields when it crosses threads. */
export interface Status {
  readonly code: StatusCode;
  readonly message: string;
}

/** Every error that Gradwire throws or rejects with. */
export class GradwireError extends Error {
  constructor(
    readonly code: StatusCode,
    message: string,
  ) {
    super(message);
    this.name = code === 'CANCELLED' ? 'AbortError' : 'GradwireError';
  }
}

export const ABORTED: Status = { code: 'CANCELLED', message: 'cancelled by its signal' };

export const invalid = (message: string): GradwireError => new GradwireError('INVALID_ARGUMENT', message);

export const errorOf = ({ code, message }: Status): GradwireError => new GradwireError(code, message);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function statusOf(error: unknown): Status {
  return { code: error instanceof GradwireError ? error.code : 'INTERNAL', message: messageOf(error) };
}

const SHOWN_ITEMS = 12;
const SHOWN_CHARACTERS = 60;

/** A short form of any value, for an error message. */
export function show(value: unknown, depth = 0): string {
  if (Array.isArray(value)) {
    if (depth > 2) return '[...]';
    const items = value.slice(0, SHOWN_ITEMS).map((item) => show(item, depth + 1));
    return `[${items.join(', ')}${value.length > SHOWN_ITEMS ? ', ...' : ''}]`;
  }
  if (typeof value === 'string') return JSON.stringify(value.slice(0, SHOWN_CHARACTERS));
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  return kind ? `an object of type ${kind}` : 'an object';
}
