// Turns a kernel of the plan into dispatches.

import type { OpOn } from '../../../protocol/primitives/index.js';
import type { KernelOp } from '../../../protocol/primitives/kernels.js';
import type { Kernel, PrimitiveKernel } from '../../kernel.js';
import { attention, attentionGrad } from './attention.js';
import { check, guard } from './check.js';
import { conv2d, conv2dFilterGrad, conv2dInputGrad } from './convolution.js';
import { custom } from './custom.js';
import { depthwise } from './depthwise.js';
import { map, place } from './elementwise.js';
import { gather, scatterAdd } from './indexing.js';
import { matMul } from './matmul.js';
import { pool } from './pooling.js';
import { dequantize, normedProducts } from './quantized.js';
import { random } from './random.js';
import { reduce } from './reduce.js';
import { crossEntropy, normalize, softmax } from './rows.js';
import { scan } from './scan.js';
import { factor, fft, triangularSolve } from './science.js';
import { argSort } from './sort.js';
import type { Lowered, Tuning } from './tuning.js';

type Supported = KernelOp & OpOn<'webgpu'>;

const primitives: { [O in Supported]: (kernel: PrimitiveKernel<O>, tuning: Tuning) => Lowered } = {
  ArgSort: argSort,
  Attention: attention,
  AttentionGrad: attentionGrad,
  AvgPool: pool,
  AvgPoolGrad: pool,
  Check: check,
  Conv2D: (kernel, tuning) => depthwise(kernel, tuning) ?? conv2d(kernel, tuning),
  Conv2DFilterGrad: (kernel, tuning) => depthwise(kernel, tuning) ?? conv2dFilterGrad(kernel, tuning),
  Conv2DInputGrad: (kernel, tuning) => depthwise(kernel, tuning) ?? conv2dInputGrad(kernel, tuning),
  CrossEntropy: crossEntropy,
  CumProd: scan,
  CumSum: scan,
  Custom: custom,
  Dequantize: dequantize,
  Factor: factor,
  Fft: fft,
  Gather: gather,
  LogSoftmax: softmax,
  MatMul: matMul,
  MaxPool: pool,
  MaxPoolGrad: pool,
  Normalize: normalize,
  NormedProducts: normedProducts,
  Random: random,
  Recurrence: scan,
  ScatterAdd: scatterAdd,
  Softmax: softmax,
  TriangularSolve: triangularSolve,
};

const lowerPrimitive = <O extends Supported>(kernel: PrimitiveKernel<O>, tuning: Tuning): Lowered =>
  primitives[kernel.op](kernel, tuning);

export function lower(kernel: Kernel, tuning: Tuning, guarded: boolean): Lowered {
  switch (kernel.kind) {
    case 'map':
      return map(kernel, tuning, guarded);
    case 'place':
      return place(kernel, tuning, guarded);
    case 'reduce':
      return reduce(kernel, tuning);
    case 'guard':
      return guard(kernel, tuning);
    case 'primitive':
      // The page sends a device no primitive that it lacks a kernel for.
      return lowerPrimitive(kernel as PrimitiveKernel<Supported>, tuning);
  }
}
