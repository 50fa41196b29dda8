// The words for what a kernel has found wrong, which are the same on every device.

import type { KernelOp } from '../protocol/kernels.js';
import type { GuardKernel, Kernel, PrimitiveKernel } from './plan.js';

const wordings: { [O in KernelOp]?: (kernel: PrimitiveKernel<O>, bits: number) => string } = {
  Check({ attrs: { bound, before, after } }, bits) {
    const [float] = new Float32Array(Int32Array.of(bits).buffer);
    return `${before}${bound === undefined ? float : bits}${after}`;
  },
  Gather: ({ inputs: [x], attrs }, index) =>
    `the index ${index} is out of range for an axis of size ${x.shape[attrs.axis]}`,
  CrossEntropy: ({ inputs: [logits] }, label) =>
    `the label ${label} is out of range for ${logits.shape.at(-1)} classes`,
};

/** A guard reports four times the place of the tensor, plus 0 for NaN, 1 for Infinity, 2 for -Infinity or 3 for a large value. */
function failureOfGuard({ names, limit }: GuardKernel, bits: number): string {
  const value = ['NaN', 'Infinity', '-Infinity'].at(bits & 3);
  const problem = value
    ? `is ${value}, which is not finite`
    : `is past ${limit.toPrecision(2)}, so its update would not be finite`;
  const advice = 'Lower the learning rate, set globalClipNorm, or look for NaN in the data';
  return `${names[bits >> 2]} ${problem}. The step was left out. ${advice}`;
}

/** Takes the bits of the bad value. */
export type Describer = (bits: number) => string;

function describerOfPrimitive<O extends KernelOp>(kernel: PrimitiveKernel<O>): Describer | undefined {
  const word = wordings[kernel.op];
  return word && ((bits) => word(kernel, bits));
}

/** Gives nothing for a kernel that checks nothing. */
export const describerOf = (kernel: Kernel): Describer | undefined =>
  kernel.kind === 'primitive'
    ? describerOfPrimitive(kernel)
    : kernel.kind === 'guard'
      ? (bits) => failureOfGuard(kernel, bits)
      : undefined;
