// Pooling and depthwise convolution, whose products would be one column wide.

import { bytesPerElement } from '../../../protocol/dtype.js';
import type { Window } from '../../../protocol/primitives/kernels.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import type { Expression, PrimitiveKernel, Storage } from '../../kernel.js';
import { Sliding } from '../assembly/codes.js';
import { doubles, floats, inOrder, type Job, type Lowered, type Word } from '../job.js';
import type { ConvolutionKernel } from './convolution.js';
import { withEpilogue } from './elementwise.js';
import { withFinish } from './finish.js';
import { sumParts } from './reduce.js';

/** How many pixels one part of a filter's gradient adds up. */
const PART_PIXELS = 1024;

/** A pool adds up more values than this in doubles. */
const LONGEST_FLOAT_SUM = 512;

const axesOf = ({ input, output, size, strides, dilations, before }: Window): Word[] =>
  [0, 1].map((axis) => [input, output, size, strides, dilations, before].map((pair) => pair[axis]));

const workOf = ({ output, size }: Window, [batch, , , channels]: Shape): number =>
  batch * sizeOf(output) * sizeOf(size) * (3 + channels / 4);

function slide(
  form: keyof typeof Sliding,
  window: Window,
  shape: Shape,
  arrays: Word[],
  pixelsPerUnit: number,
  inDoubles = false,
): Job {
  const pixels = shape[0] * sizeOf(window.output);
  const args = [...axesOf(window), shape[3], ...arrays, Sliding[form], pixels, pixelsPerUnit, inDoubles];
  return { kernel: 'slide', units: Math.ceil(pixels / pixelsPerUnit), work: workOf(window, shape), args };
}

/** The most windows that one pixel lies under. */
const overlapOf = ({ output, size }: Window): number =>
  Math.min(size[0], output[0]) * Math.min(size[1], output[1]);

/** Runs a job whose sums have up to `length` values each, and then the epilogue. */
function summing(
  epilogue: Expression,
  length: number,
  jobOn: (sums: Storage, inDoubles: boolean) => Job,
): Lowered {
  return withEpilogue(epilogue, (output) => {
    if (length <= LONGEST_FLOAT_SUM) return { jobs: [jobOn(output, false)] };
    const units = sizeOf(epilogue.shape);
    const totals = doubles(units);
    const rounding: Job = { kernel: 'roundDoubles', units, work: units, args: [output, totals] };
    return { jobs: [jobOn(totals, true), rounding], scratch: [totals] };
  });
}

export function maxPool({
  inputs: [x],
  outputs: [output, winners],
  attrs,
}: PrimitiveKernel<'MaxPool'>): Lowered {
  const args = [...axesOf(attrs), x.shape[3], x.storage, output.storage, winners.storage];
  return {
    jobs: [{ kernel: 'maxPool', units: x.shape[0] * attrs.output[0], work: workOf(attrs, x.shape), args }],
  };
}

export function maxPoolGrad({
  inputs: [dy, winners],
  attrs,
  epilogue,
}: PrimitiveKernel<'MaxPoolGrad'>): Lowered {
  const [units, , , channels] = dy.shape;
  return summing(epilogue!, overlapOf(attrs), (sums, inDoubles) => {
    const sizes = [attrs.output, attrs.input].map((pair) => sizeOf(pair) * channels);
    const args = [...sizes, dy.storage, winners.storage, sums, inDoubles];
    return { kernel: 'maxPoolGrad', units, work: units * (sizes[0] + sizes[1] / 8), args };
  });
}

export function avgPool({
  op,
  inputs: [{ shape, storage }],
  attrs,
  epilogue,
}: PrimitiveKernel<'AvgPool' | 'AvgPoolGrad'>): Lowered {
  if (op === 'AvgPool') {
    return summing(epilogue!, sizeOf(attrs.size), (sums, inDoubles) =>
      slide(op, attrs, shape, [storage, sums, 0], attrs.output[1], inDoubles),
    );
  }
  return summing(epilogue!, overlapOf(attrs), (sums, inDoubles) =>
    slide(op, attrs, shape, [sums, storage, 0], sizeOf(attrs.output), inDoubles),
  );
}

/** For a convolution in which each group has one input channel and one output channel. */
export function depthwise({ inputs: [x, filter], attrs: { window }, epilogue }: ConvolutionKernel): Lowered {
  const [[batch, , , channels], work] = [x.shape, workOf(window, x.shape) / 2];
  return withFinish(epilogue!, channels, (output, finish) => {
    const args = [...axesOf(window), channels, x.storage, output, filter.storage, finish];
    return { jobs: [{ kernel: 'convolveDepthwise', units: batch * window.output[0], work, args }] };
  });
}

export function depthwiseGradient(
  { op, inputs, attrs: { window } }: ConvolutionKernel,
  output: Storage,
): Lowered {
  const [{ shape, storage: first }, { storage: second }] = inputs;
  if (op === 'Conv2DInputGrad')
    return { jobs: [slide(op, window, shape, [output, first, second], sizeOf(window.output))] };
  const [parts, weights] = [
    Math.ceil((shape[0] * sizeOf(window.output)) / PART_PIXELS),
    output.bytes / bytesPerElement('float32'),
  ];
  const partials = floats(parts * weights);
  return inOrder(
    { jobs: [slide('Conv2DFilterGrad', window, shape, [first, second, partials], PART_PIXELS)] },
    sumParts(partials, 1, parts, weights, output),
  );
}
