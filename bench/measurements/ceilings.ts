// Each kind of kernel as a share of what the adapter can do at most.

import * as gw from 'gradwire';
import { profile } from 'gradwire/debug';
import { median, rounded, sum } from '../workloads/statistics.js';
import { measureCeilings } from './adapter-limits.js';
import type { Finding } from './measurement.js';

const RUNS = 5;

/** What a kernel that only moves bytes should reach on a real GPU. */
const COPY_SHARE_TARGET = 70;

interface Kernel {
  readonly title: string;
  readonly shapes: number[][];
  readonly run: (...inputs: gw.Tensor[]) => gw.Tensor;
  /** Without them, it is held against the copy. */
  readonly flops?: number;
}

function kernelsOf(side: number): Kernel[] {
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

async function secondsAndBytesOf({ shapes, run }: Kernel): Promise<[seconds: number, bytes: number]> {
  const inputs = shapes.map((shape) => gw.randomUniform(shape));
  const times: number[] = [];
  let bytes = 0;
  for (let i = 0; i <= RUNS; i++) {
    const { result, kernels } = await profile(() => run(...inputs));
    times.push(sum(kernels.map(({ milliseconds }) => milliseconds)));
    bytes = 4 * sum([result, ...inputs].map(({ size }) => size));
    result.dispose();
  }
  gw.dispose(inputs);
  return [median(times.slice(1)) / 1000, bytes];
}

export async function ceilings(): Promise<Finding[]> {
  const info = await gw.init();
  const isSoftware = info.device === 'webgpu' && info.software;
  const { bytesPerSecond, flopsPerSecond } = await measureCeilings(isSoftware);
  const findings: Finding[] = [
    { title: "The adapter's ceiling: a copy", value: bytesPerSecond / 1e9, unit: 'GB/s' },
    { title: "The adapter's ceiling: multiply-adds", value: flopsPerSecond / 1e9, unit: 'GFLOP/s' },
  ];
  for (const kernel of kernelsOf(isSoftware ? 1024 : 4096)) {
    const { title, flops } = kernel;
    const [seconds, bytes] = await secondsAndBytesOf(kernel);
    const rate = (flops ?? bytes) / seconds;
    findings.push({
      title: `Share of ${flops ? 'the multiply-adds' : 'the copy'}: ${title}`,
      value: (100 * rate) / (flops ? flopsPerSecond : bytesPerSecond),
      unit: '%',
      detail: `${rounded(rate / 1e9)} ${flops ? 'GFLOP/s' : 'GB/s'}`,
      atLeast: flops || isSoftware ? undefined : COPY_SHARE_TARGET,
    });
  }
  return findings;
}
