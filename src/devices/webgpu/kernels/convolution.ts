// Convolution and both of its gradients, as products of image patches with a matrix. Each group is a batch.

import patchesSource from '../../../../shaders/gemm/patches.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import type { Operand, PrimitiveKernel } from '../../kernel.js';
import { lastPixel, sharesOf, type Reach } from '../../phases.js';
import type { Shader } from '../shader.js';
import { forEach } from './each.js';
import { defineExpression } from './expression.js';
import { line, stridedFactor, type Factor } from './factors.js';
import { multiply } from './gemm.js';
import { inOrder, type Lowered, type Tuning } from './tuning.js';

function patches(
  { storage, dtype, shape }: Operand,
  groups: number,
  reach: Reach,
  placesAreRows: boolean,
): Factor {
  const { output: places, size: taps, before, strides, dilations } = reach;
  const [batch, height, width, channels] = shape;
  const [lastRow, lastColumn] = lastPixel(reach);
  const leavesImage = before.some((margin) => margin > 0) || lastRow >= height || lastColumn >= width;
  return {
    storage,
    dtype,
    vectorAxis: (channels / groups) % 4 !== 0 ? 'none' : placesAreRows ? 'depth' : 'outer',
    isAlongDepth: placesAreRows,
    isPadded: leavesImage,
    hasWholeBlocks: (placesAreRows ? (sizeOf(taps) * channels) / groups : batch * sizeOf(places)) % 4 === 0,
    define(shader) {
      shader.include(patchesSource).constants({ PLACES_ARE_ROWS: placesAreRows });
      shader.ints({ image_height: height, image_width: width, image_stride: height * width * channels });
      shader.ints({ channels, group_channels: channels / groups });
      shader.ints({ places_down: places[0], places_across: places[1], taps_across: taps[1] });
      shader.pairs({ before, place_step: strides, tap_step: dilations });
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
  const a = patches(x, attrs.groups, attrs.window, true);
  return patchesTimesMatrix(a, filter, x.shape[0] * sizeOf(attrs.window.output), kernel, tuning);
}

export function conv2dFilterGrad(kernel: ConvolutionKernel, tuning: Tuning): Lowered {
  const {
    inputs: [x, dy],
    attrs,
  } = kernel;
  const a = patches(x, attrs.groups, attrs.window, false);
  return patchesTimesMatrix(a, dy, (sizeOf(attrs.window.size) * x.shape[3]) / attrs.groups, kernel, tuning);
}

export function conv2dInputGrad(
  { inputs: [dy, filter], attrs, epilogue }: ConvolutionKernel,
  tuning: Tuning,
): Lowered {
  const { window, groups: batches } = attrs;
  const [, , columns, channels] = filter.shape;
  const { shares, isWhole } = sharesOf(window, dy.shape[0], filter, batches);
  const products = shares.map(({ reach, weights, region }) => {
    const a = patches(dy, batches, reach, true);
    const b = stridedFactor(filter, line(batches, channels / batches), line(columns, channels), weights);
    const sizes = {
      batches,
      rows: dy.shape[0] * sizeOf(reach.output),
      columns,
      depth: sizeOf(weights.shape),
    };
    return multiply(
      {
        a,
        b,
        ...sizes,
        interleaved: true,
        epilogue: epilogue!,
        region: isWhole && shares.length === 1 ? undefined : region,
      },
      tuning,
    );
  });
  if (isWhole) return inOrder(products);
  // The pixels that lie under no tap have a gradient of zero, and an epilogue all the same.
  const zeroing = (shader: Shader): void =>
    defineExpression(shader.define('fn run(index: i32) { emit(index, Floats()); }'), epilogue!, 4);
  const zeros = forEach({ size: sizeOf(epilogue!.shape), width: 4 }, tuning, zeroing);
  return inOrder([{ dispatches: [zeros], work: 0 }, ...products]);
}
