// ONNX's Fourier transforms, windows and mel filters. A complex number is a last axis of its two parts.

import { asTensor, iota, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { withLength } from '../../../ops/fourier.js';
import { addN, stack } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { where } from '../../../ops/selection.js';
import { frame } from '../../../ops/signal.js';
import { axisOf, integerOf, shapeOf } from '../../../protocol/arguments.js';
import { isWide } from '../../../protocol/dtype.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { notSupported } from '../../foreign-op.js';
import { numberOf } from '../../shapes/known.js';
import { dtypeNumbered } from '../data-types.js';
import { byAttribute, define, NO_NUMBER, type Attrs, type OnnxOp, type OnnxOps } from './definition.js';

function asSignal(x: Tensor): Tensor {
  if (isWide(x.dtype)) throw notSupported('a Fourier transform in float64');
  const [real, imaginary] = widened(x).unstack(-1);
  return imaginary ? real.complex(imaginary) : real;
}

const partsOf = (x: Tensor): Tensor => stack([x.real(), x.imag()], -1);

const spectrumOf = (signal: Tensor, isOneSided: number): Tensor =>
  isOneSided ? sliceAlong(signal.fft(), signal.rank - 1, 0, (signal.shape.at(-1)! >> 1) + 1) : signal.fft();

const DFT = { axis: NO_NUMBER, inverse: 0, onesided: 0 };

function dft(
  [x, count, along]: readonly Tensor[],
  { opset, inverse, onesided, ...attrs }: Attrs<typeof DFT>,
): Tensor {
  const axis = axisOf(along ? numberOf('the axis', along) : (attrs.axis ?? (opset < 20 ? 1 : -2)), x.rank);
  const [rows, length] = [asSignal(x).moveAxis(axis, -1), count && numberOf('the length', count)];
  if (inverse && onesided) return rows.irfft(length).moveAxis(-1, axis).expandDims(-1);
  const signal = withLength(rows, length ?? x.shape[axis]);
  return partsOf((inverse ? signal.ifft() : spectrumOf(signal, onesided)).moveAxis(-1, axis));
}

const OUTPUT = { output_datatype: 1 };

/** A sum of cosines with these weights. */
const cosineWindow = (...weights: number[]): OnnxOp =>
  define(
    1,
    { ...OUTPUT, periodic: 1 },
    ([size], { periodic, output_datatype }) => {
      const length = integerOf('the size', numberOf('the size', size), 0);
      const steps = asTensor(iota(length), isWide(dtypeNumbered(output_datatype)) ? 'float64' : 'float32');
      return addN(
        weights.map((weight, k) =>
          steps
            .mul((2 * Math.PI * k) / Math.max(periodic ? length : length - 1, 1))
            .cos()
            .mul(weight),
        ),
      );
    },
    { gives: byAttribute('output_datatype') },
  );

/** Triangles whose corners lie on whole bins. */
function melWeights(inputs: readonly Tensor[]): Tensor {
  const [count, length, rate, ...band] = inputs.map((x) => numberOf('an input', x));
  const [bins] = shapeOf([(length >> 1) + 1, count]);
  const [low, high] = band.map((hertz) => Math.log1p(hertz / 700));
  const corners = indicesUpTo(count + 2).map((i) =>
    Math.floor(((length + 1) * 700 * Math.expm1(low + (i * (high - low)) / (count + 2))) / rate),
  );
  const [left, peak, right] = [0, 1, 2].map((i) => asTensor(corners.slice(i, i + count), 'float32'));
  const bin = iota(bins).expandDims(1);
  const slope = where(
    bin.less(peak),
    bin.sub(left).divNoNan(peak.sub(left)),
    right.sub(bin).divNoNan(right.sub(peak)),
  );
  return where(bin.equal(peak), 1, slope.maximum(0));
}

export const signalOps: OnnxOps = {
  DFT: define([1, 3], DFT, dft),
  STFT: define(
    [2, 4],
    { onesided: 1 },
    ([x, step, window, length], { onesided }) => {
      const signal = x.rank === 2 ? widened(x) : asSignal(x);
      const frames = frame(
        signal,
        length ? numberOf('frame_length', length) : (window?.size ?? x.shape[1]),
        numberOf('frame_step', step),
      );
      return partsOf(spectrumOf(window ? frames.mul(window) : frames, onesided));
    },
    { statistics: [2] },
  ),
  HannWindow: cosineWindow(0.5, -0.5),
  HammingWindow: cosineWindow(25 / 46, -21 / 46),
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  MelWeightMatrix: define(5, OUTPUT, melWeights, { gives: byAttribute('output_datatype'), sizedBy: [3, 4] }),
};
