// The `spectral` namespace.

import { op } from '../core/op.js';
import { asTensor, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { fft, ifft, irfft, rfft } from './fourier.js';

export { fft, ifft, irfft, rfft };

const asPlanes = (x: TensorLike): Tensor => checkRank('x', asTensor(x), 2, Infinity);

const alongColumns = (transform: typeof fft, x: Tensor): Tensor =>
  transform(x.moveAxis(-1, -2)).moveAxis(-1, -2);

/** `fft` over the last two axes. */
export const fft2 = op('fft2', (x: TensorLike): Tensor => alongColumns(fft, fft(asPlanes(x))));

/** The inverse of `fft2`. */
export const ifft2 = op('ifft2', (x: TensorLike): Tensor => alongColumns(ifft, ifft(asPlanes(x))));

/** `rfft` along the last axis, and then `fft` along the one before. */
export const rfft2 = op('rfft2', (x: TensorLike, fftLength?: number): Tensor =>
  alongColumns(fft, rfft(asPlanes(x), fftLength)),
);

/** The inverse of `rfft2`. */
export const irfft2 = op('irfft2', (x: TensorLike, fftLength?: number): Tensor =>
  irfft(alongColumns(ifft, asPlanes(x)), fftLength),
);
