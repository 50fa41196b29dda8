// Fourier transforms, as matrix products with cosines and sines. The loader joins an RFFT with the Real, Imag or
// ComplexAbs that follows it. That saves the part that is not used, and works on float64, which has no complex dtype here.

import { asTensor, checkRank, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import {
  complex,
  cos,
  euclideanNorm,
  expandDims,
  matMul,
  mod,
  mul,
  reshape,
  sin,
} from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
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

export const spectrumOps: TfOps = {
  RFFT: define(
    2,
    (inputs) => complex(part(inputs, cos), part(inputs, sin)),
    byAttribute('Tcomplex', 'complex64'),
  ),
  RealOfRFFT: define(2, (inputs) => part(inputs, cos)),
  ImagOfRFFT: define(2, (inputs) => part(inputs, sin)),
  ComplexAbsOfRFFT: define(2, (inputs) => euclideanNorm(stack([part(inputs, cos), part(inputs, sin)]), 0)),
};
