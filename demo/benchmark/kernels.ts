// One kernel of each kind, timed on the device by the profiler.

import * as gw from 'gradwire';
import { profile } from 'gradwire/debug';
import type { Ceilings } from './ceilings.js';
import { medianOf } from './timing.js';

export interface Kernel {
  readonly title: string;
  readonly shapes: number[][];
  readonly run: (...inputs: gw.Tensor[]) => gw.Tensor;
  /** Without them, it is held against the copy. */
  readonly flops?: number;
}

/** A real GPU gets more than its caches hold. */
export function kernelsOf(isRealGpu: boolean): Kernel[] {
  const side = isRealGpu ? 4096 : 1024;
  const [square, images, heads] = [
    [side, side],
    [side / 128, 32, 32, 64],
    [side / 512, 4, 512, 64],
  ];
  const onSquare = (title: string, run: Kernel['run']): Kernel => ({
    title: `${title} ${side}²`,
    shapes: [square],
    run,
  });
  return [
    { title: `matmul ${side}`, shapes: [square, square], run: (a, b) => a.matMul(b), flops: 2 * side ** 3 },
    {
      title: '3 x 3 convolution, 64 channels',
      shapes: [images, [3, 3, 64, 64]],
      run: (x, filter) => x.conv2d(filter, 1, 'same'),
      flops: 2 * images[0] * 32 * 32 * 9 * 64 * 64,
    },
    {
      title: 'attention, 512 tokens',
      shapes: [heads, heads, heads],
      run: (q, k, v) => gw.attention(q, k, v),
      flops: 4 * heads[0] * 4 * 512 * 512 * 64,
    },
    { title: `one row by ${side}²`, shapes: [[1, side], square], run: (a, b) => a.matMul(b) },
    { title: `add ${side}²`, shapes: [square, square], run: (a, b) => a.add(b) },
    onSquare('sum of', (x) => x.sum()),
    onSquare('row sums of', (x) => x.sum(1)),
    onSquare('column sums of', (x) => x.sum(0)),
    onSquare('softmax', (x) => x.softmax()),
  ];
}

export interface Speed {
  readonly milliseconds: number;
  readonly rate: number;
  readonly unit: 'GFLOP/s' | 'GB/s';
  /** The fraction of the ceiling of that unit. */
  readonly share?: number;
}

export async function speedOf({ shapes, run, flops }: Kernel, ceilings?: Ceilings): Promise<Speed> {
  const inputs = shapes.map((shape) => gw.randomUniform(shape));
  let bytes = 0;
  const milliseconds = await medianOf(async () => {
    const { result, kernels } = await profile(() => run(...inputs));
    bytes = [result, ...inputs].reduce((total, { size }) => total + 4 * size, 0);
    result.dispose();
    return kernels.reduce((total, kernel) => total + kernel.milliseconds, 0);
  }).finally(() => gw.dispose(inputs));
  const perSecond = (1000 * (flops ?? bytes)) / milliseconds;
  const share = ceilings && perSecond / (flops ? ceilings.flopsPerSecond : ceilings.bytesPerSecond);
  return { milliseconds, rate: perSecond / 1e9, unit: flops ? 'GFLOP/s' : 'GB/s', share };
}
