// What a group needs of the service below it. Its keys are paths that end in a slash.

export interface Store {
  /** Writes unless the key has a value, and gives that earlier value if it has. */
  insert(key: string, value: string): Promise<string | undefined>;
  read(key: string): Promise<string | undefined>;
  /** All keys that start with `prefix`, in order. */
  list(prefix: string): Promise<Map<string, string>>;
  remove(prefix: string): Promise<void>;
  /** Takes the key, if it is free, for as long as this client lives. Gives whether this client holds it. */
  claim(key: string): Promise<boolean>;
  /** The keys that start with `prefix` and that a living client holds. */
  claims(prefix: string): Promise<Set<string>>;
  /** Fires `message` when another client has written. Without it, a waiting client only polls. */
  readonly changes?: EventTarget;
  /** Gives up its claims. */
  close(): Promise<void>;
}

/** The first text after all that start with a path. */
export const endOf = (prefix: string): string => `${prefix.slice(0, -1)}0`;
