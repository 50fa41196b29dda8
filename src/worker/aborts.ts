// The abort signals that have fired, and the pauses in which the news of one can arrive.

/** An abort matters only to work that was queued before it, so old ones can be forgotten. */
const MOST_REMEMBERED = 1024;

const PAUSE_EVERY_MS = 50;

export class Aborts {
  /** It is replaced and never changed, so that a caller can hold on to one state. */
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
