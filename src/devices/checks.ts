// The messages for the bad values that kernels find, which are the same on every device.

import { PRIMITIVES } from '../protocol/primitives/index.js';
import type { GuardKernel, Kernel } from './kernel.js';

/**
 * `bits` is 4 times the tensor's index, plus 0 for NaN, 1 for Infinity, 2 for -Infinity or 3 for too large a value.
 */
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

/** Gives nothing for a kernel that checks nothing. */
export function describerOf(kernel: Kernel): Describer | undefined {
  if (kernel.kind === 'guard') return (bits) => failureOfGuard(kernel, bits);
  if (kernel.kind !== 'primitive') return undefined;
  const { describeFailure } = PRIMITIVES[kernel.op];
  return describeFailure && ((bits) => describeFailure(bits, kernel.inputs, kernel.attrs as never));
}
