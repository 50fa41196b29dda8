// Convolution and its gradients as matrix products. The patches of a padded image are strides, so they are never stored.

import { isWide } from '../../../protocol/dtype.js';
import type { Pair } from '../../../protocol/primitives/kernels.js';
import { sizeOf } from '../../../protocol/shape.js';
import { denseOperand, type Operand, type PrimitiveKernel, type Storage } from '../../kernel.js';
import { regionLayout } from '../../layout.js';
import { lastPixel, pairOf, sharesOf, type Reach } from '../../phases.js';
import { LONGEST_SERIAL_RUN } from '../assembly/codes.js';
import { inOrder, type Lowered } from '../job.js';
import { place, widened, withEpilogue, zeros } from './elementwise.js';
import { axes, line, multiply, product, resultDtype, transposed, type Matrices } from './product.js';
import { loaded } from './reduce.js';
import { depthwise, depthwiseGradient } from './windows.js';

export type ConvolutionKernel = PrimitiveKernel<'Conv2D' | 'Conv2DInputGrad' | 'Conv2DFilterGrad'>;

/** Images with the zeros around them that windows reach, from `first` to `last`. Pixel (0, 0) is at their offset. */
function padded(images: Operand, first: Pair, last: Pair): [Operand, Lowered] {
  const [batch, height, width, channels] = images.shape;
  const before = pairOf((axis) => Math.max(0, -first[axis]));
  const size = pairOf((axis) => before[axis] + Math.max(images.shape[1 + axis], last[axis] + 1));
  if (size[0] === height && size[1] === width) return [images, { jobs: [] }];
  const { storage, shape, dtype } = denseOperand({ dtype: images.dtype, shape: [batch, ...size, channels] });
  const region = regionLayout(shape, images.shape, { begin: [0, ...before, 0], steps: [1, 1, 1, 1] });
  const destination = { storage, dtype, ...region };
  const copying = place({ expression: loaded(images.storage, dtype, sizeOf(images.shape)), destination });
  return [destination, inOrder({ jobs: [], scratch: [storage] }, zeros(storage), copying)];
}

/** A row for each window, and a column for each of its taps and of a group's channels. */
function patchesOf(
  { storage, dtype, shape, strides: [image, row, pixel], offset }: Operand,
  window: Reach,
  groups: number,
): Matrices {
  const { output, size, strides, dilations, before } = window;
  const channels = shape[3] / groups;
  return {
    storage,
    dtype,
    offset: offset - before[0] * row - before[1] * pixel,
    batches: line(groups, channels),
    rows: axes([shape[0], ...output], [image, strides[0] * row, strides[1] * pixel]),
    columns: axes([...size, channels], [dilations[0] * row, dilations[1] * pixel, 1]),
  };
}

/** Rows of channels, of which each group has its own columns. */
function groupedRows(
  { storage, dtype }: Pick<Operand, 'storage' | 'dtype'>,
  size: number,
  channels: number,
  groups: number,
): Matrices {
  const own = channels / groups;
  return {
    storage,
    dtype,
    batches: line(groups, own),
    rows: line(size / channels, channels),
    columns: line(own, 1),
  };
}

function overPatches(
  { op, inputs: [x, other], attrs, epilogue }: ConvolutionKernel,
  threads: number,
): Lowered {
  const { window, groups } = attrs;
  const [images, padding] = padded(
    x,
    pairOf((axis) => -window.before[axis]),
    lastPixel(window),
  );
  const patches = patchesOf(images, window, groups);
  const right = groupedRows(other, sizeOf(other.shape), other.shape[3], groups);
  const left = op === 'Conv2D' ? patches : transposed(patches);
  const inGroups = (output: Storage): Lowered =>
    multiply(
      left,
      right,
      groupedRows(
        { storage: output, dtype: resultDtype(x) },
        sizeOf(epilogue!.shape),
        other.shape[3],
        groups,
      ),
      threads,
      false,
    );
  return inOrder(
    padding,
    groups === 1 ? product(left, right, epilogue!, threads) : withEpilogue(epilogue!, inGroups),
  );
}

/** One product for each pair of phases, so that a stride multiplies no zeros. */
function inputGradient(
  { inputs: [dy, filter], attrs }: ConvolutionKernel,
  output: Storage,
  threads: number,
): Lowered {
  const { window, groups } = attrs;
  const [, , channels, filters] = filter.shape;
  const { shares, isWhole } = sharesOf(window, dy.shape[0], filter, groups);
  const reaches = shares.map(({ reach }) => reach);
  const [gradient, padding] = padded(
    dy,
    pairOf((axis) => reaches.reduce((first, { before }) => Math.min(first, -before[axis]), 0)),
    pairOf((axis) => reaches.reduce((last, reach) => Math.max(last, lastPixel(reach)[axis]), 0)),
  );

  const products = shares.map(({ reach, weights, region }) => {
    const right: Matrices = {
      storage: filter.storage,
      dtype: filter.dtype,
      batches: line(groups, filters / groups),
      offset: weights.offset,
      rows: axes(weights.shape, weights.strides),
      columns: line(channels, filters),
    };
    const result: Matrices = {
      storage: output,
      dtype: resultDtype(dy),
      batches: line(groups, channels),
      offset: region.offset,
      rows: axes(region.shape.slice(0, 3), region.strides.slice(0, 3)),
      columns: line(channels, 1),
    };
    return multiply(patchesOf(gradient, reach, groups), right, result, threads, false);
  });
  return inOrder(...(isWhole ? [] : [zeros(output)]), padding, ...products);
}

export function convolution(kernel: ConvolutionKernel, threads: number): Lowered {
  const {
    op,
    inputs,
    attrs: { groups, window },
    epilogue,
  } = kernel;
  // A product keeps the digits of a long sum, and so takes a large filter.
  const isDepthwise =
    groups > 1 &&
    !isWide(inputs[0].dtype) &&
    (op === 'Conv2DFilterGrad' || sizeOf(window.size) <= LONGEST_SERIAL_RUN) &&
    inputs.every(({ shape }) => shape[3] === groups) &&
    (op !== 'Conv2DInputGrad' || inputs[1].shape[2] === 1);
  if (!isDepthwise && op !== 'Conv2DInputGrad') return overPatches(kernel, threads);
  if (!isDepthwise) return withEpilogue(epilogue!, (output) => inputGradient(kernel, output, threads));
  const copies = inputs.map(widened);
  const ofFloats = { ...kernel, inputs: copies.map(([operand]) => operand) };
  return inOrder(
    ...copies.map(([, copying]) => copying),
    op === 'Conv2D'
      ? depthwise(ofFloats)
      : withEpilogue(epilogue!, (output) => depthwiseGradient(ofFloats, output)),
  );
}
