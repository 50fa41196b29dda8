// The passes of an FFT, which are the same on every device. They go back and forth between the result and a scratch buffer.

import { radicesOf } from '../protocol/primitives/science.js';
import { sizeOf } from '../protocol/shape.js';
import { Storage, type PrimitiveKernel } from './kernel.js';

interface Plan {
  /** `stride` is the product of the radices before. */
  readonly passes: { radix: number; stride: number; from: Storage; to: Storage }[];
  readonly scratch: Storage[];
  readonly size: number;
  readonly length: number;
}

export function fftPasses({ inputs: [x], outputs: [y] }: PrimitiveKernel<'Fft'>): Plan {
  const [length, spare] = [x.shape.at(-1)!, new Storage(y.storage.bytes)];
  const radices = radicesOf(length)!;
  const after = (pass: number): Storage =>
    pass < 0 ? x.storage : (radices.length - pass) % 2 ? y.storage : spare;
  const passes = radices.map((radix, i) => ({
    radix,
    stride: sizeOf(radices.slice(0, i)),
    from: after(i - 1),
    to: after(i),
  }));
  return { passes, scratch: [spare], size: sizeOf(x.shape), length };
}
