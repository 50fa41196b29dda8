// Convolution and both of its gradients, as products of image patches with a matrix. Each group is a batch.

import patchesSource from '../../../../shaders/gemm/patches.wgsl';
import type { Convolution, Pair } from '../../../protocol/primitives/kernels.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Operand, PrimitiveKernel } from '../../kernel.js';
import { line, stridedFactor, type Factor } from './factors.js';
import { multiply } from './gemm.js';
import type { Lowered, Tuning } from './tuning.js';

/** A window's tap lies at `origin + place * placeStep + tap * tapStep`, in an image spread out by `spacing`. */
interface Sweep {
  readonly places: Pair;
  readonly taps: Pair;
  readonly origin: Pair;
  readonly placeStep: Pair;
  readonly tapStep: Pair;
  readonly spacing: Pair;
}

const negate = ([y, x]: Pair): Pair => [-y, -x];

const forwardSweep = ({ window }: Convolution): Sweep => ({
  places: window.output,
  taps: window.size,
  origin: negate(window.before),
  placeStep: window.strides,
  tapStep: window.dilations,
  spacing: [1, 1],
});

const backwardSweep = ({ window }: Convolution): Sweep => ({
  places: window.input,
  taps: window.size,
  origin: window.before,
  placeStep: [1, 1],
  tapStep: negate(window.dilations),
  spacing: window.strides,
});

function patches(
  { storage, dtype, shape }: Operand,
  groups: number,
  sweep: Sweep,
  placesAreRows: boolean,
): Factor {
  const { places, taps, origin, placeStep, tapStep, spacing } = sweep;
  const [batch, height, width, channels] = shape;
  const isSpaced = spacing.some((step) => step > 1);
  const leavesImage = [height, width].some((size, axis) => {
    const reach = (taps[axis] - 1) * tapStep[axis];
    const last = origin[axis] + (places[axis] - 1) * placeStep[axis] + Math.max(reach, 0);
    return origin[axis] + Math.min(reach, 0) < 0 || last >= size;
  });
  return {
    storage,
    dtype,
    vectorAxis: (channels / groups) % 4 !== 0 ? 'none' : placesAreRows ? 'depth' : 'outer',
    isPadded: isSpaced || leavesImage,
    hasWholeBlocks: (placesAreRows ? (sizeOf(taps) * channels) / groups : batch * sizeOf(places)) % 4 === 0,
    define(shader) {
      shader.include(patchesSource).constants({ PLACES_ARE_ROWS: placesAreRows, SPACED: isSpaced });
      shader.ints({ image_height: height, image_width: width, image_stride: height * width * channels });
      shader.ints({ channels, group_channels: channels / groups });
      shader.ints({ places_down: places[0], places_across: places[1], taps_across: taps[1] });
      shader.pairs({ origin, place_step: placeStep, tap_step: tapStep, spacing });
    },
  };
}

/** The product of patches with a dense matrix [depth, output channels]. */
function patchesTimesMatrix(
  a: Factor,
  matrix: Operand,
  rows: number,
  kernel: ConvolutionKernel,
  tuning: Tuning,
): Lowered {
  const batches = kernel.attrs.groups;
  const channels = matrix.shape[3];
  const [columns, depth] = [channels / batches, sizeOf(matrix.shape) / channels];
  const b = stridedFactor(matrix, line(batches, columns), line(columns, 1), line(depth, channels));
  return multiply(
    { a, b, batches, rows, columns, depth, interleaved: true, epilogue: kernel.epilogue! },
    tuning,
  );
}

export type ConvolutionKernel = PrimitiveKernel<'Conv2D' | 'Conv2DInputGrad' | 'Conv2DFilterGrad'>;

export function conv2d(kernel: ConvolutionKernel, tuning: Tuning): Lowered {
  const {
    inputs: [x, filter],
    attrs,
  } = kernel;
  const a = patches(x, attrs.groups, forwardSweep(attrs), true);
  return patchesTimesMatrix(a, filter, x.shape[0] * sizeOf(attrs.window.output), kernel, tuning);
}

export function conv2dFilterGrad(kernel: ConvolutionKernel, tuning: Tuning): Lowered {
  const {
    inputs: [x, dy],
    attrs,
  } = kernel;
  const a = patches(x, attrs.groups, forwardSweep(attrs), false);
  return patchesTimesMatrix(a, dy, (sizeOf(attrs.window.size) * x.shape[3]) / attrs.groups, kernel, tuning);
}

export function conv2dInputGrad(
  { inputs: [dy, filter], attrs, epilogue }: ConvolutionKernel,
  tuning: Tuning,
): Lowered {
  const { window, groups: batches } = attrs;
  const [, , columns, channels] = filter.shape;
  const inner = {
    shape: [sizeOf(window.size), channels / batches],
    strides: [columns * channels, 1],
    offset: 0,
  };
  const a = patches(dy, batches, backwardSweep(attrs), true);
  const b = stridedFactor(filter, line(batches, channels / batches), line(columns, channels), inner);
  const [rows, depth] = [dy.shape[0] * sizeOf(window.input), sizeOf(inner.shape)];
  return multiply({ a, b, batches, rows, columns, depth, interleaved: true, epilogue: epilogue! }, tuning);
}
