// The `signal` namespace. A signal runs along the last axis.

import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, iota, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { checkFunction, finiteOf, integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { tensor } from './creation.js';
import { irfft, rfft, withLength } from './fourier.js';
import { ScatterAdd } from './gather.js';

function cosineWindow(given: number, level: number): Tensor {
  const length = integerOf('windowLength', given, 0);
  const period = length - (length % 2);
  return tensor(
    Float32Array.from({ length }, (_, i) =>
      period ? level - (1 - level) * Math.cos((2 * Math.PI * i) / period) : 1,
    ),
  );
}

/** Hann's window. As in TensorFlow, it is periodic for an even length and symmetric for an odd one. */
export const hannWindow = op('hannWindow', (windowLength: number): Tensor => cosineWindow(windowLength, 0.5));

/** Hamming's window, likewise. */
export const hammingWindow = op('hammingWindow', (windowLength: number): Tensor =>
  cosineWindow(windowLength, 0.54),
);

const placesOf = (count: number, length: number, step: number): Tensor =>
  iota(count).mul(step).expandDims(1).add(iota(length));

/** Cuts a signal into frames, as [..., frames, frameLength]. With `padEnd`, frames that run past its end are filled up. */
export const frame = op(
  'frame',
  (
    signal: TensorLike,
    frameLength: number,
    frameStep: number,
    padEnd?: boolean,
    padValue: number = 0,
  ): Tensor => {
    const samples = checkRank('the signal', asTensor(signal), 1, Infinity);
    const [length, step, size] = [
      integerOf('frameLength', frameLength, 1),
      integerOf('frameStep', frameStep, 1),
      samples.shape.at(-1)!,
    ];
    const count = padEnd ? Math.ceil(size / step) : Math.max(Math.floor((size - length) / step) + 1, 0);
    const margins = samples.shape.map((_, axis) => [0, padEnd && axis === samples.rank - 1 ? length : 0]);
    return samples.pad(margins, padValue).gather(placesOf(count, length, step), -1);
  },
);

/** Adds frames of shape [..., frames, frameLength] into one signal, each `frameStep` after the last. */
export const overlapAndAdd = op('overlapAndAdd', (frames: TensorLike, frameStep: number): Tensor => {
  const parts = checkRank('the frames', asFloat(frames), 2, Infinity);
  const [[count, length], step] = [parts.shape.slice(-2), integerOf('frameStep', frameStep, 1)];
  const shape = [...parts.shape.slice(0, -2), count > 0 ? (count - 1) * step + length : 0];
  return ScatterAdd([parts, placesOf(count, length, step)], { axis: parts.rank - 2, batchRank: 0, shape });
});

export type WindowFunction = (length: number) => TensorLike;

function windowFor(windowFn: WindowFunction, length: number): Tensor {
  checkFunction(windowFn);
  const window = asFloat(windowFn(length));
  if (sameShape(window.shape, [length])) return window;
  throw invalid(`the window must have shape [${length}], not ${show(window.shape)}`);
}

const powerOfTwoFrom = (length: number): number =>
  2 ** Math.ceil(Math.log2(integerOf('frameLength', length, 1)));

/** `rfft` of each windowed frame, as [..., frames, fftLength / 2 + 1]. `fftLength` is by default the next power of two. */
export const stft = op(
  'stft',
  (
    signal: TensorLike,
    frameLength: number,
    frameStep: number,
    fftLength: number = powerOfTwoFrom(frameLength),
    windowFn: WindowFunction = hannWindow,
  ): Tensor =>
    rfft(
      frame(widened(asFloat(signal)), frameLength, frameStep).mul(windowFor(windowFn, frameLength)),
      fftLength,
    ),
);

/** The signal whose `stft` with the same arguments is nearest. A sample that no window covers is 0. */
export const inverseStft = op(
  'inverseStft',
  (
    spectra: TensorLike,
    frameLength: number,
    frameStep: number,
    fftLength: number = powerOfTwoFrom(frameLength),
    windowFn: WindowFunction = hannWindow,
  ): Tensor => {
    const window = windowFor(windowFn, frameLength);
    const frames = withLength(
      irfft(checkRank('the spectra', asTensor(spectra), 2, Infinity), fftLength),
      frameLength,
    );
    const weights = overlapAndAdd(window.square().broadcastTo(frames.shape.slice(-2)), frameStep);
    return overlapAndAdd(frames.mul(window), frameStep).divNoNan(weights);
  },
);

export interface MelOptions {
  /** Where the first filter starts, in hertz. The default is 0. */
  readonly lowest?: number;
  /** Where the last ends. The default is half the sample rate. */
  readonly highest?: number;
  /** `'htk'`, the default, is TensorFlow's, with peaks of 1. `'slaney'` is librosa's and Whisper's, with equal areas. */
  readonly scale?: 'htk' | 'slaney';
}

/** Slaney's scale is linear up to 1,000 Hz, which is 15 mels, and then takes 27 mels for each factor of 6.4. */
const MELS_PER_LOG = 27 / Math.log(6.4);

const MEL_SCALES = {
  htk: (hertz: number): number => 1127 * Math.log1p(hertz / 700),
  slaney: (hertz: number): number =>
    hertz < 1000 ? 0.015 * hertz : 15 + MELS_PER_LOG * Math.log(hertz / 1000),
};

const slaneyHertz = (mels: number): number =>
  mels < 15 ? mels / 0.015 : 1000 * Math.exp((mels - 15) / MELS_PER_LOG);

/** Triangular filters of shape [fftLength / 2 + 1, numMels]. A spectrogram times this is a mel spectrogram. */
export const melFilters = op(
  'melFilters',
  (numMels: number, fftLength: number, sampleRate: number, options?: MelOptions): Tensor => {
    const {
      lowest = 0,
      highest = sampleRate / 2,
      scale = 'htk',
    } = optionsOf(options, ['lowest', 'highest', 'scale']);
    const [count, bins] = [
      integerOf('numMels', numMels, 1),
      Math.floor(integerOf('fftLength', fftLength, 1) / 2) + 1,
    ];
    if (!(
      finiteOf('lowest', lowest) >= 0 &&
      lowest < highest &&
      highest <= finiteOf('sampleRate', sampleRate) / 2
    ))
      throw invalid(`from ${lowest} to ${highest} Hz is no band below half the sample rate of ${sampleRate}`);
    const melsOf = MEL_SCALES[oneOf('the scale', scale, ['htk', 'slaney'])];
    const edgeAt = (i: number): number =>
      melsOf(lowest) + (i * (melsOf(highest) - melsOf(lowest))) / (count + 1);
    const weights = Float32Array.from({ length: bins * count }, (_, at) => {
      const hertz = (Math.floor(at / count) * sampleRate) / fftLength;
      const edges = [0, 1, 2].map((i) => edgeAt((at % count) + i));
      // TensorFlow's triangles are straight in mels, and librosa's in hertz.
      const [place, left, peak, right] =
        scale === 'htk' ? [melsOf(hertz), ...edges] : [hertz, ...edges.map(slaneyHertz)];
      const height = Math.max(Math.min((place - left) / (peak - left), (right - place) / (right - peak)), 0);
      return scale === 'htk' ? height : (2 * height) / (right - left);
    });
    return tensor(weights, [bins, count]);
  },
);
