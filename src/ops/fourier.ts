// Fourier transforms along the last axis, of any length, in O(n log n).

import { op } from '../core/op.js';
import { asTensor, checkRank, checkReal, upload, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { integerOf } from '../protocol/arguments.js';
import { radicesOf } from '../protocol/primitives/science.js';
import { concat } from './joining.js';
import { sliceAlong } from './regions.js';

const Fft: (inputs: readonly Tensor[]) => Tensor = primitive('Fft', {
  kind: 'linear',
  gradient: (dy) => [Fft([dy.conj()]).conj()],
});

const asSignal = (x: TensorLike): Tensor => checkRank('x', asTensor(x), 1, Infinity);

/** Cuts the last axis to a length, or fills it up with zeros. */
export function withLength(x: Tensor, length: number): Tensor {
  const missing = length - x.shape.at(-1)!;
  return missing <= 0
    ? sliceAlong(x, x.rank - 1, 0, length)
    : x.pad(x.shape.map((_, axis) => [0, axis === x.rank - 1 ? missing : 0]));
}

/** Bluestein's method writes a transform of any length as a convolution, which may be longer and have an easy length. */
function byConvolution(x: Tensor, length: number): Tensor {
  const data = new Float32Array(2 * length);
  for (let k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    data[2 * k] = Math.cos((Math.PI * square) / length);
    data[2 * k + 1] = -Math.sin((Math.PI * square) / length);
  }
  const chirp = upload({ dtype: 'complex64', shape: [length], data });
  const size = 2 ** Math.ceil(Math.log2(2 * length - 1));
  const filter = concat([
    withLength(chirp, size - length + 1),
    sliceAlong(chirp, 0, length - 1, length - 1, -1),
  ]).conj();
  return withLength(ifft(Fft([withLength(x.mul(chirp), size)]).mul(Fft([filter]))), length).mul(chirp);
}

/** The discrete Fourier transform along the last axis, as complex64. */
export const fft = op('fft', (x: TensorLike): Tensor => {
  const signal = asTensor(asSignal(x), 'complex64');
  const length = signal.shape.at(-1)!;
  if (length <= 1) return signal;
  return radicesOf(length) ? Fft([signal]) : byConvolution(signal, length);
});

/** The inverse of `fft`. */
export const ifft = op('ifft', (x: TensorLike): Tensor => {
  const sums = fft(asSignal(x).conj()).conj();
  return sums.mul(1 / Math.max(sums.shape.at(-1)!, 1));
});

/** The first `fftLength / 2 + 1` values of `fft` of a real signal, which is first cut or filled up to `fftLength`. */
export const rfft = op('rfft', (x: TensorLike, fftLength?: number): Tensor => {
  const signal = checkReal(asSignal(x));
  const length = integerOf('fftLength', fftLength ?? signal.shape.at(-1), 1);
  return withLength(fft(withLength(signal, length)), Math.floor(length / 2) + 1);
});

/** The inverse of `rfft`, as float32. From `n` values, the default `fftLength` is `2 * (n - 1)`. */
export const irfft = op('irfft', (x: TensorLike, fftLength?: number): Tensor => {
  const given = asSignal(x);
  const length = integerOf('fftLength', fftLength ?? Math.max(2 * given.shape.at(-1)! - 2, 1), 1);
  const [half, mirrored] = [withLength(given, Math.floor(length / 2) + 1), Math.ceil(length / 2) - 1];
  return ifft(concat([half, sliceAlong(half, half.rank - 1, mirrored, mirrored, -1).conj()], -1)).real();
});
