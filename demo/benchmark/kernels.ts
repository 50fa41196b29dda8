// One kernel of each kind, timed on the device by the profiler.

import * as gw from 'gradwire';
import { profile } from 'gradwire/debug';
import type { Ceilings } from './ceilings.js';
import { medianOf } from '../shared/timing.js';

export interface Kernel {
  readonly title: string;
  readonly shapes: number[][];
  readonly run: (...inputs: gw.Tensor[]) => gw.Tensor;
  /** Multiplications and additions. */
  readonly flops?: number;
}

const sizeOf = (shape: readonly number[]): number => shape.reduce((size, each) => size * each, 1);

const product = (title: string, rows: number, inner: number, columns: number): Kernel => ({
  title,
  shapes: [
    [rows, inner],
    [inner, columns],
  ],
  run: (a, b) => a.matMul(b),
  flops: 2 * rows * inner * columns,
});

const convolution = (batch: number, side: number, channels: number): Kernel => ({
  title: `3 x 3 convolution, ${batch} of ${side} x ${side} x ${channels}`,
  shapes: [
    [batch, side, side, channels],
    [3, 3, channels, channels],
  ],
  run: (x, filter) => x.conv2d(filter, 1, 'same'),
  flops: 2 * batch * side ** 2 * 9 * channels ** 2,
});

const attention = (heads: number, tokens: number): Kernel => ({
  title: `attention, ${heads} heads of ${tokens} tokens`,
  shapes: new Array<number[]>(3).fill([1, heads, tokens, 64]),
  run: (q, k, v) => gw.attention(q, k, v),
  flops: 4 * heads * tokens ** 2 * 64,
});

function passesOver(side: number): Kernel[] {
  const square = [side, side];
  const of = (title: string, run: Kernel['run']): Kernel => ({
    title: `${title} ${side}²`,
    shapes: [square],
    run,
  });
  return [
    { title: `add ${side}²`, shapes: [square, square], run: (a, b) => a.add(b) },
    of('sum of', (x) => x.sum()),
    of('row sums of', (x) => x.sum(1)),
    of('column sums of', (x) => x.sum(0)),
    of('softmax', (x) => x.softmax()),
  ];
}

export const SMALL: readonly Kernel[] = [
  product('matmul 1024', 1024, 1024, 1024),
  convolution(8, 32, 64),
  attention(8, 512),
  product('one row by 1024²', 1, 1024, 1024),
  ...passesOver(1024),
];

/** These keep every core of a real GPU busy, and are larger than its caches. */
export const LARGE: readonly Kernel[] = [
  product('matmul 4096', 4096, 4096, 4096),
  convolution(32, 56, 64),
  convolution(32, 14, 256),
  attention(12, 2048),
  product('one row by 4096 x 11008', 1, 4096, 11_008),
  ...passesOver(8192),
];

export const fits = ({ shapes }: Kernel, { maxTensorBytes }: gw.DeviceInfo): boolean =>
  shapes.every((shape) => 4 * sizeOf(shape) <= maxTensorBytes);

export interface Speed {
  readonly milliseconds: number;
  readonly gigaflops?: number;
  /** Each input and the result count once. */
  readonly gigabytes: number;
  /** The fraction of the ceiling that it comes nearer to. */
  readonly share?: number;
}

export async function speedOf(
  { shapes, run, flops }: Kernel,
  ceilings?: Ceilings,
  signal?: AbortSignal,
): Promise<Speed> {
  const inputs = shapes.map((shape) => gw.randomUniform(shape));
  let bytes = 0;
  const milliseconds = await medianOf(async () => {
    const { result, kernels } = await profile(() => run(...inputs));
    bytes = [result, ...inputs].reduce((total, { size }) => total + 4 * size, 0);
    result.dispose();
    return kernels.reduce((total, kernel) => total + kernel.milliseconds, 0);
  }, signal).finally(() => gw.dispose(inputs));
  const [gigaflops, gigabytes] = [flops && flops / milliseconds / 1e6, bytes / milliseconds / 1e6];
  const share = ceilings && Math.max((gigaflops ?? 0) / ceilings.gigaflops, gigabytes / ceilings.gigabytes);
  return { milliseconds, gigaflops, gigabytes, share };
}
