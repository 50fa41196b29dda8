// Sends a read at once, so that the worker can start, and the reads of other stored values that follow it in the same
// microtask as one message. A message costs more than a small read does.

import type { Engine, Program, Reply } from '../protocol/program.js';

interface Follower {
  readonly read: [program: Program, id: number];
  readonly resolve: (reply: Promise<Reply<ArrayBuffer>>) => void;
}

export class Reader {
  /** Set from a read to the end of its microtask. */
  #followers?: Follower[];
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  read(program: Program, id: number): Promise<Reply<ArrayBuffer>> {
    const followers = this.#followers;
    if (followers && program.nodes.length === 0)
      return new Promise((resolve) => followers.push({ read: [program, id], resolve }));
    const reply = this.flushed().read(program, id);
    this.#followers = [];
    queueMicrotask(() => this.flushed());
    return reply;
  }

  /** Gives the engine, for a call that must not overtake the reads so far. */
  flushed(): Engine {
    const followers = this.#followers;
    this.#followers = undefined;
    if (followers?.length) {
      const replies = this.#engine.readEach(followers.map(({ read }) => read));
      followers.forEach(({ resolve }, i) => resolve(replies.then((all) => all[i])));
    }
    return this.#engine;
  }
}
