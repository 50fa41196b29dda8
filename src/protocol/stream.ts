// Where a random op draws from.

/** Philox's key, and the part of its counter that tells one call from the next. */
export interface Stream {
  /** Left out inside a trace, where `call` counts from wherever each run starts. */
  readonly key?: readonly [number, number];
  readonly call: number;
}

export const startingAt = (base: Stream, stream: Stream): Stream =>
  stream.key ? stream : { key: base.key, call: base.call + stream.call };

/** A primitive's attributes, for a run that starts to draw at `base`. */
export function rebased<Attrs>(attrs: Attrs, base: Stream | undefined): Attrs {
  const stream = (attrs as { stream?: Stream } | undefined)?.stream;
  return base && stream && !stream.key ? { ...attrs, stream: startingAt(base, stream) } : attrs;
}
