// Keeps calls back while the server has as many bytes as it will hold. It then never has to stop reading the socket,
// so an abort, which passes them, always reaches it.

import { framesOf } from './wire.js';

/** What a call takes on the server besides its bytes, so that tiny ones cannot pile up either. */
export const CALL_BYTES = 4096;

/** The part of comlink's message that matters here. */
export interface Call {
  readonly id: string;
  readonly path: readonly string[];
}

type Frame = Uint8Array<ArrayBuffer>;

export class Outbox {
  /** The server's limit, once it has named it. */
  mostBytes = Infinity;

  readonly #send: (frame: Frame) => void;
  readonly #waiting: { id: string; frames: Frame[]; bytes: number }[] = [];
  readonly #unanswered = new Map<string, number>();
  #unansweredBytes = 0;

  constructor(send: (frame: Frame) => void) {
    this.#send = send;
  }

  post(call: Call): void {
    const frames = framesOf(call);
    if (call.path[0] === 'cancel') return frames.forEach(this.#send);
    const bytes = frames.reduce((total, frame) => total + frame.length, CALL_BYTES);
    this.#waiting.push({ id: call.id, frames, bytes });
    this.#proceed();
  }

  answered(id: string): void {
    this.#unansweredBytes -= this.#unanswered.get(id) ?? 0;
    this.#unanswered.delete(id);
    this.#proceed();
  }

  #proceed(): void {
    while (this.#waiting.length > 0) {
      const { id, frames, bytes } = this.#waiting[0];
      if (this.#unanswered.size > 0 && this.#unansweredBytes + bytes > this.mostBytes) return;
      this.#waiting.shift();
      this.#unanswered.set(id, bytes);
      this.#unansweredBytes += bytes;
      frames.forEach(this.#send);
    }
  }
}
