// Pooling and depthwise convolution, whose products would be one column wide.

import type { Window } from '../../../protocol/kernels.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import type { PrimitiveKernel, Storage } from '../../../worker/plan.js';
import { Sliding } from '../assembly/codes.js';
import { floats, inOrder, type Job, type Lowered, type Word } from '../job.js';
import type { ConvolutionKernel } from './convolution.js';
import { withEpilogue } from './elementwise.js';
import { withFinish } from './finish.js';
import { sumParts } from './reduce.js';

/** How many pixels one part of a filter's gradient adds up. */
const PART_PIXELS = 1024;

const axesOf = ({ input, output, size, strides, dilations, before }: Window): Word[] =>
  [0, 1].map((axis) => [input, output, size, strides, dilations, before].map((pair) => pair[axis]));

const workOf = ({ output, size }: Window, [batch, , , channels]: Shape): number =>
  batch * sizeOf(output) * sizeOf(size) * (3 + channels / 4);

function slide(
  form: keyof typeof Sliding,
  window: Window,
  shape: Shape,
  arrays: Word[],
  rowsPerUnit: number,
): Job {
  const rows = shape[0] * window.output[0];
  const args = [...axesOf(window), shape[3], ...arrays, Sliding[form], rows, rowsPerUnit];
  return { kernel: 'slide', units: Math.ceil(rows / rowsPerUnit), work: workOf(window, shape), args };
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
  return withEpilogue(epilogue!, (output) => {
    const sizes = [attrs.output, attrs.input].map((pair) => sizeOf(pair) * channels);
    const args = [...sizes, dy.storage, winners.storage, output];
    return { jobs: [{ kernel: 'maxPoolGrad', units, work: units * (sizes[0] + sizes[1] / 8), args }] };
  });
}

export function avgPool({
  op,
  inputs: [{ shape, storage }],
  attrs,
  epilogue,
}: PrimitiveKernel<'AvgPool' | 'AvgPoolGrad'>): Lowered {
  return withEpilogue(epilogue!, (output) => ({
    jobs: [
      op === 'AvgPool'
        ? slide(op, attrs, shape, [storage, output, 0], 1)
        : slide(op, attrs, shape, [output, storage, 0], attrs.output[0]),
    ],
  }));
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
    return { jobs: [slide(op, window, shape, [output, first, second], window.output[0])] };
  const rowsPerUnit = Math.ceil(PART_PIXELS / window.output[1]);
  const [parts, weights] = [Math.ceil((shape[0] * window.output[0]) / rowsPerUnit), output.bytes / 4];
  const partials = floats(parts * weights);
  return inOrder(
    { jobs: [slide('Conv2DFilterGrad', window, shape, [first, second, partials], rowsPerUnit)] },
    sumParts(partials, 1, parts, weights, output),
  );
}
