// Turns a kernel of the plan into dispatches.

import type { KernelOp } from '../../../protocol/kernels.js';
import type { Kernel, PrimitiveKernel } from '../../../worker/plan.js';
import { conv2d, conv2dFilterGrad, conv2dInputGrad } from './convolution.js';
import { map, place } from './elementwise.js';
import { gather, scatterAdd } from './indexing.js';
import { matMul } from './matmul.js';
import { pool } from './pooling.js';
import { random } from './random.js';
import { reduce } from './reduce.js';
import { crossEntropy, softmax } from './rows.js';
import { argSort } from './sort.js';
import type { Lowered, Tuning } from './tuning.js';

const primitives: { [O in KernelOp]: (kernel: PrimitiveKernel<O>, tuning: Tuning) => Lowered } = {
  ArgSort: argSort,
  AvgPool: pool,
  AvgPoolGrad: pool,
  Conv2D: conv2d,
  Conv2DFilterGrad: conv2dFilterGrad,
  Conv2DInputGrad: conv2dInputGrad,
  CrossEntropy: crossEntropy,
  Gather: gather,
  LogSoftmax: softmax,
  MatMul: matMul,
  MaxPool: pool,
  MaxPoolGrad: pool,
  Random: random,
  ScatterAdd: scatterAdd,
  Softmax: softmax,
};

const lowerPrimitive = <O extends KernelOp>(kernel: PrimitiveKernel<O>, tuning: Tuning): Lowered =>
  primitives[kernel.op](kernel, tuning);

export function lower(kernel: Kernel, tuning: Tuning, guarded: boolean): Lowered {
  switch (kernel.kind) {
    case 'map':
      return map(kernel, tuning, guarded);
    case 'place':
      return place(kernel, tuning, guarded);
    case 'reduce':
      return reduce(kernel, tuning);
    case 'primitive':
      return lowerPrimitive(kernel, tuning);
  }
}
