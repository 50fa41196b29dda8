// Convolution and its gradients as matrix products. The patches of a padded image are strides, so they are never stored.

import { isWide } from '../../../protocol/dtype.js';
import type { Pair, Window } from '../../../protocol/primitives/kernels.js';
import { sizeOf } from '../../../protocol/shape.js';
import { denseOperand, type Operand, type PrimitiveKernel, type Storage } from '../../kernel.js';
import { denseLayout, regionLayout } from '../../layout.js';
import { LONGEST_SERIAL_RUN } from '../assembly/codes.js';
import { inOrder, type Lowered } from '../job.js';
import { place, widened, withEpilogue, zeros } from './elementwise.js';
import { axes, line, multiply, product, resultDtype, transposed, type Matrices } from './product.js';
import { loaded } from './reduce.js';
import { depthwise, depthwiseGradient } from './windows.js';

export type ConvolutionKernel = PrimitiveKernel<'Conv2D' | 'Conv2DInputGrad' | 'Conv2DFilterGrad'>;

const pairOf = (each: (axis: 0 | 1) => number): Pair => [each(0), each(1)];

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

type Reach = Pick<Window, 'output' | 'size' | 'strides' | 'dilations' | 'before'>;

const lastPixel = ({ output, size, strides, dilations, before }: Reach): Pair =>
  pairOf((axis) => (output[axis] - 1) * strides[axis] + (size[axis] - 1) * dilations[axis] - before[axis]);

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

/** Along one axis, the input pixels `start`, `start + stride` and so on, which all lie under the same taps. */
interface Phase {
  readonly start: number;
  readonly pixels: number;
  /** Those taps, from the last one down. */
  readonly lastTap: number;
  readonly tapStep: number;
  readonly taps: number;
  /** The output pixels that they belong to, as a window over the gradient. */
  readonly before: number;
  readonly dilation: number;
}

function phasesOf(window: Window, axis: 0 | 1): Phase[] {
  const [input, size, stride, dilation, before] = (
    ['input', 'size', 'strides', 'dilations', 'before'] as const
  ).map((name) => window[name][axis]);
  const tapsByStart = new Map<number, number[]>();
  for (let tap = size - 1; tap >= 0; tap--) {
    const start = (((tap * dilation - before) % stride) + stride) % stride;
    if (start < input)
      tapsByStart
        .set(start, tapsByStart.get(start) ?? [])
        .get(start)!
        .push(tap);
  }
  return [...tapsByStart].map(([start, taps]) => {
    const [lastTap, next = lastTap] = taps;
    return {
      start,
      pixels: Math.ceil((input - start) / stride),
      lastTap,
      tapStep: next - lastTap,
      taps: taps.length,
      before: (lastTap * dilation - before - start) / stride,
      dilation: ((lastTap - next) * dilation) / stride,
    };
  });
}

/** One product for each pair of phases, so that a stride multiplies no zeros. */
function inputGradient(
  { inputs: [dy, filter], attrs }: ConvolutionKernel,
  output: Storage,
  threads: number,
): Lowered {
  const { window, groups } = attrs;
  const [, , channels, filters] = filter.shape;
  const [rowPhases, columnPhases] = [phasesOf(window, 0), phasesOf(window, 1)];
  const pairs = rowPhases.flatMap((y) => columnPhases.map((x) => [y, x]));
  const reaches = pairs.map((phases): Reach => {
    const of = (name: keyof Phase): Pair => pairOf((axis) => phases[axis][name]);
    return {
      output: of('pixels'),
      size: of('taps'),
      strides: [1, 1],
      dilations: of('dilation'),
      before: of('before'),
    };
  });
  const [gradient, padding] = padded(
    dy,
    pairOf((axis) => reaches.reduce((first, { before }) => Math.min(first, -before[axis]), 0)),
    pairOf((axis) => reaches.reduce((last, reach) => Math.max(last, lastPixel(reach)[axis]), 0)),
  );

  const [tapRow, tap] = filter.strides;
  const [image, row, pixel] = denseLayout([dy.shape[0], ...window.input, channels * groups]).strides;
  const products = pairs.map(([y, x], i) => {
    const weights: Matrices = {
      storage: filter.storage,
      dtype: filter.dtype,
      offset: y.lastTap * tapRow + x.lastTap * tap,
      batches: line(groups, filters / groups),
      rows: axes([y.taps, x.taps, filters / groups], [y.tapStep * tapRow, x.tapStep * tap, 1]),
      columns: line(channels, filters),
    };
    const result: Matrices = {
      storage: output,
      dtype: resultDtype(dy),
      offset: y.start * row + x.start * pixel,
      batches: line(groups, channels),
      rows: axes(
        [dy.shape[0], y.pixels, x.pixels],
        [image, window.strides[0] * row, window.strides[1] * pixel],
      ),
      columns: line(channels, 1),
    };
    return multiply(patchesOf(gradient, reaches[i], groups), weights, result, threads, false);
  });
  const reached = pairs.reduce((count, [y, x]) => count + y.pixels * x.pixels, 0);
  return inOrder(...(reached < sizeOf(window.input) ? [zeros(output)] : []), padding, ...products);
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
