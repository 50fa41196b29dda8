// Fourier transforms. float64 has no complex dtype here, so the loader joins an RFFT with the Real, Imag or ComplexAbs that
// follows it, and computes that of a float64 signal as matrix products with cosines and sines.

import { asTensor, checkRank, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import {
  abs,
  cos,
  euclideanNorm,
  expandDims,
  fft,
  ifft,
  imag,
  matMul,
  mod,
  mul,
  real,
  reshape,
  rfft,
  sin,
} from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { isWide } from '../../../protocol/dtype.js';
import { whole } from '../../../protocol/fields.js';
import { sizeOf } from '../../../protocol/shape.js';
import { numberOf } from '../../shapes/known.js';
import { byAttribute, define, type TfOps } from './definition.js';

/** The product of a time and a frequency must fit in an int32. */
const LONGEST = 2 ** 15;

function part([signal, given]: readonly Tensor[], wave: typeof cos): Tensor {
  const length = whole(1, LONGEST)('the length', numberOf('the length', given) as never);
  const batch = checkRank('the signal', signal, 1, Infinity).shape.slice(0, -1);
  const [samples, bins] = [Math.min(signal.shape.at(-1)!, length), (length >> 1) + 1];
  const turns = mod(mul(expandDims(iota(samples), 1), iota(bins)), length);
  const rows = reshape(sliceAlong(signal, batch.length, 0, samples), [sizeOf(batch), samples]);
  return reshape(matMul(rows, wave(mul(asTensor(turns, signal.dtype), (-2 * Math.PI) / length))), [
    ...batch,
    bins,
  ]);
}

const spectrumOf = ([signal, length]: readonly Tensor[]): Tensor =>
  rfft(signal, numberOf('the length', length));

const joined = (
  ofSpectrum: (spectrum: Tensor) => Tensor,
  ofDoubles: (inputs: readonly Tensor[]) => Tensor,
): TfOps[string] =>
  define(2, (inputs) => (isWide(inputs[0].dtype) ? ofDoubles(inputs) : ofSpectrum(spectrumOf(inputs))));

export const spectrumOps: TfOps = {
  FFT: define(1, ([x]) => fft(x)),
  IFFT: define(1, ([x]) => ifft(x)),
  RFFT: define(2, spectrumOf, byAttribute('Tcomplex', 'complex64')),
  RealOfRFFT: joined(real, (inputs) => part(inputs, cos)),
  ImagOfRFFT: joined(imag, (inputs) => part(inputs, sin)),
  ComplexAbsOfRFFT: joined(abs, (inputs) => euclideanNorm(stack([part(inputs, cos), part(inputs, sin)]), 0)),
};
