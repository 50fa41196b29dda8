// What the debugging devices share. They use only what a user's own device could.

import type { CustomDeviceName, DType, Shape, Tensor, TensorData } from '../../index.js';

export interface AidOptions {
  /** Each kind has a default, so only a second one of a kind needs a name. */
  readonly name?: CustomDeviceName;
}

export interface Aid {
  /** For `withDevice` and `to`. */
  readonly name: CustomDeviceName;
  dispose(): void;
  [Symbol.dispose](): void;
}

export const described = (specs: readonly { dtype: DType; shape: Shape }[]): string =>
  specs.map(({ dtype, shape }) => `${dtype}[${shape.join(', ')}]`).join(', ');

/** Findings that each wait for a read. */
export class Inquiries {
  readonly #open = new Set<Promise<unknown>>();

  /** A value that has failed has nothing to find, and whoever uses it is told. */
  ask<D extends DType = 'int32'>(x: Tensor, onAnswer: (values: TensorData[D]) => void): void {
    const inquiry: Promise<unknown> = x
      .data<D>()
      .then(onAnswer, () => {})
      .finally(() => this.#open.delete(inquiry));
    this.#open.add(inquiry);
  }

  async settled(): Promise<void> {
    await Promise.all(this.#open);
  }
}
