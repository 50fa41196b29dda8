// Attaches what `print` found to the replies. Replies may leave out of order, but the printouts keep the order of the
// code.

import type { Printout, Program } from '../protocol/program.js';

export class Printouts {
  /** Oldest first. */
  readonly #waiting: Printout[] = [];
  /** Resolves once every printout so far has been read from the device. */
  #arrived: Promise<unknown> = Promise.resolve();
  #printed = 0;
  #taken = 0;
  readonly #ends = new WeakMap<Program, { readonly count: number; readonly arrived: Promise<unknown> }>();

  /** Is called at the end of each program, with what that printed. */
  add(program: Program, printed: readonly Promise<Printout>[]): void {
    for (const printout of printed)
      this.#arrived = this.#arrived.then(async () => this.#waiting.push(await printout));
    this.#printed += printed.length;
    if (this.#printed > this.#taken)
      this.#ends.set(program, { count: this.#printed, arrived: this.#arrived });
  }

  /** Gives nothing at once if nothing waits to be carried, which is the usual case. */
  takeUpTo(program: Program): Promise<Printout[]> | undefined {
    const end = this.#ends.get(program);
    return end?.arrived.then(() => {
      const printouts = this.#waiting.splice(0, end.count - this.#taken);
      this.#taken += printouts.length;
      return printouts;
    });
  }
}
