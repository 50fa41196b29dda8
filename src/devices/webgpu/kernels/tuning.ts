// What sets the families of kernels apart. A variant is a pure function of this and of the shapes.

import type { KernelFamily, WebGpuInfo } from '../../../protocol/devices.js';
import type { Storage } from '../../kernel.js';
import type { Dispatch } from '../shader.js';
import type { SubgroupMatrices } from '../subgroup-matrices.js';

export interface Tuning {
  readonly family: KernelFamily;
  /** The size of a workgroup, for kernels that have no size of their own. Compatibility mode allows only 128. */
  readonly threads: number;
  /** How many values, each one or four elements wide, a thread of an elementwise kernel takes. */
  readonly run: number;
  /** With fewer threads than this the device is partly idle, so it pays to cut long loops into parts. */
  readonly busyThreads: number;
  readonly maxBufferBytes: number;
  /** The largest copy that a kernel may make only to be quicker. */
  readonly maxScratchBytes: number;
  /** How much workgroup memory a kernel may use: 16 KiB, or 32 where the device has that. */
  readonly workgroupBytes: number;
  /** Whether the hot kernels use `shader-f16`. */
  readonly hasF16: boolean;
  /** Set if subgroups can multiply matrices of float16 into float32 sums. */
  readonly matrices?: SubgroupMatrices;
}

const FAMILIES = {
  register: { threads: 8, run: 16, busyThreads: 128 },
  workgroup: { threads: 256, run: 1, busyThreads: 65536 },
  subgroup: { threads: 256, run: 1, busyThreads: 65536 },
};

export function tuningFor(
  { kernels: family, maxTensorBytes }: WebGpuInfo,
  { limits, features }: GPUDevice,
  budget: number,
  matrices?: SubgroupMatrices,
): Tuning {
  const { threads, ...rest } = FAMILIES[family];
  const allowed = Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX);
  return {
    family,
    ...rest,
    // A team folds its results in halves, so its size is a power of two.
    threads: Math.min(threads, 2 ** Math.floor(Math.log2(allowed))),
    maxBufferBytes: maxTensorBytes,
    maxScratchBytes: Math.min(maxTensorBytes, budget / 8),
    workgroupBytes: limits.maxComputeWorkgroupStorageSize >= 2 ** 15 ? 2 ** 15 : 2 ** 14,
    hasF16: family !== 'register' && features.has('shader-f16'),
    matrices,
  };
}

/** A kernel as dispatches. */
export interface Lowered {
  readonly dispatches: readonly Dispatch[];
  readonly scratch?: readonly Storage[];
  /** Roughly how long it takes, in multiply-adds. */
  readonly work: number;
}

export const inOrder = (kernels: readonly Lowered[]): Lowered => ({
  dispatches: kernels.flatMap(({ dispatches }) => dispatches),
  scratch: kernels.flatMap(({ scratch = [] }) => scratch),
  work: kernels.reduce((total, { work }) => total + work, 0),
});

/** Up to this many elements, `vec4`s save no time, and their four copies of the arithmetic take longer to compile. */
export const TINY_SIZE = 256;

/** Moving one element through memory takes about as long as this many multiply-adds of a tiled product. */
export const WORK_PER_ELEMENT = 16;

/** A float sum loses digits as it grows, so no thread keeps one running total of many more values than this. */
export const LONGEST_SERIAL_RUN = 2048;
