// Records which abort signals have fired, and pauses long work so that the message about an abort can arrive.

/** An abort matters only to work that was queued before it, so old ones can be forgotten. */
const MOST_REMEMBERED = 1024;

const PAUSE_EVERY_MS = 50;

export class Aborts {
  /** The set is replaced and never changed in place, so a caller can keep the one that it saw. */
  fired: ReadonlySet<number | undefined> = new Set();
  #lastPause = 0;

  add(signal: number): void {
    this.fired = new Set([...this.fired, signal].slice(-MOST_REMEMBERED));
  }

  /** The CPU device never waits, so it would see no message until its work is done. */
  async pause(): Promise<void> {
    if (performance.now() - this.#lastPause < PAUSE_EVERY_MS) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.#lastPause = performance.now();
  }
}
