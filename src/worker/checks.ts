// The words for what a kernel has found wrong, which are the same on every device.

import type { KernelOp } from '../protocol/kernels.js';
import type { Kernel, PrimitiveKernel } from './plan.js';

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

/** Takes the bits of the bad value. */
export type Describer = (bits: number) => string;

function describerOfPrimitive<O extends KernelOp>(kernel: PrimitiveKernel<O>): Describer | undefined {
  const word = wordings[kernel.op];
  return word && ((bits) => word(kernel, bits));
}

/** Gives nothing for a kernel that checks nothing. */
export const describerOf = (kernel: Kernel): Describer | undefined =>
  kernel.kind === 'primitive' ? describerOfPrimitive(kernel) : undefined;
