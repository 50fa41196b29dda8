// Turns a kernel of the plan into jobs.

import type { OpOn } from '../../../protocol/primitives/index.js';
import type { KernelOp } from '../../../protocol/primitives/kernels.js';
import type { Kernel, PrimitiveKernel } from '../../kernel.js';
import type { Lowered } from '../job.js';
import { attention } from './attention.js';
import { convolution } from './convolution.js';
import { map, place } from './elementwise.js';
import { guard } from './guard.js';
import { check, gather, scatterAdd } from './indexing.js';
import { matMul } from './product.js';
import { dequantize } from './quantized.js';
import { random } from './random.js';
import { reduce } from './reduce.js';
import { argSort, crossEntropy, normalize, scan, softmax } from './rows.js';
import { factor, fft, triangularSolve } from './science.js';
import { avgPool, maxPool, maxPoolGrad } from './windows.js';

type Supported = KernelOp & OpOn<'cpu'>;

const primitives: { [O in Supported]: (kernel: PrimitiveKernel<O>, threads: number) => Lowered | undefined } =
  {
    ArgSort: argSort,
    Attention: attention,
    AttentionGrad: attention,
    AvgPool: avgPool,
    AvgPoolGrad: avgPool,
    Check: check,
    Conv2D: convolution,
    Conv2DFilterGrad: convolution,
    Conv2DInputGrad: convolution,
    CrossEntropy: crossEntropy,
    CumProd: scan,
    CumSum: scan,
    Custom: () => undefined,
    Dequantize: dequantize,
    Factor: factor,
    Fft: fft,
    Gather: gather,
    LogSoftmax: softmax,
    MatMul: matMul,
    MaxPool: maxPool,
    MaxPoolGrad: maxPoolGrad,
    Normalize: normalize,
    Random: random,
    Recurrence: scan,
    ScatterAdd: scatterAdd,
    Softmax: softmax,
    TriangularSolve: triangularSolve,
  };

const lowerPrimitive = <O extends Supported>(
  kernel: PrimitiveKernel<O>,
  threads: number,
): Lowered | undefined => primitives[kernel.op](kernel, threads);

/** Gives nothing for a user's WGSL. */
export function lower(kernel: Kernel, threads: number): Lowered | undefined {
  switch (kernel.kind) {
    case 'map':
      return map(kernel.expression);
    case 'place':
      return place(kernel);
    case 'reduce':
      return reduce(kernel);
    case 'guard':
      return guard(kernel);
    case 'primitive':
      // The page sends a device no primitive that it lacks a kernel for.
      return lowerPrimitive(kernel as PrimitiveKernel<Supported>, threads);
  }
}
