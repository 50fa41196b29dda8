// Asks the page for packs of kernels, and keeps those that it has sent.

import type { PackLoader, PackName, Packs } from '../protocol/packs.js';
import type { Reply } from '../protocol/program.js';
import { errorOf, type Status } from '../protocol/status.js';
import { Deferred } from './deferred.js';

type Answer = Reply<Packs[PackName]>;

export class PackRequests {
  readonly #answers = new Map<PackName, Deferred<Answer>>();
  /** What the page has not been told of yet. */
  readonly #untold: PackName[] = [];
  #wakeUp?: () => void;
  #ending?: Status;

  readonly load: PackLoader = async (name) => {
    if (this.#ending) throw errorOf(this.#ending);
    if (!this.#answers.has(name)) {
      this.#answers.set(name, new Deferred());
      this.#untold.push(name);
      this.#wakeUp?.();
    }
    const answer = await this.#answers.get(name)!.promise;
    if ('failure' in answer) throw errorOf(answer.failure);
    return answer.value as Packs[typeof name];
  };

  async nextWanted(): Promise<PackName> {
    if (this.#untold.length === 0) await new Promise<void>((resolve) => (this.#wakeUp = resolve));
    return this.#untold.shift()!;
  }

  /** A pack may come unasked. One that failed is asked for again when it is next needed. */
  provide(name: PackName, answer: Answer): void {
    if (!this.#answers.has(name)) this.#answers.set(name, new Deferred());
    this.#answers.get(name)!.resolve(answer);
    if ('failure' in answer) this.#answers.delete(name);
  }

  /** Fails all requests, for a page that will answer no more. */
  end(failure: Status): void {
    this.#ending = failure;
    for (const answer of this.#answers.values()) answer.resolve({ failure });
  }
}
