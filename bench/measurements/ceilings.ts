// Each kind of kernel as a share of what the adapter can do at most. The demo's benchmark measures the same.

import * as gw from 'gradwire';
import { measureCeilings } from '../../demo/benchmark/ceilings.js';
import { kernelsOf, speedOf } from '../../demo/benchmark/kernels.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding } from './measurement.js';

/** The percentage that a kernel which only moves bytes should reach on a real GPU. */
const COPY_SHARE_TARGET = 70;

export async function ceilings(): Promise<Finding[]> {
  const info = await gw.init();
  const isRealGpu = info.device === 'webgpu' && !info.software;
  const most = await measureCeilings(isRealGpu);
  const findings: Finding[] = [
    { title: "The adapter's ceiling: a copy", value: most.bytesPerSecond / 1e9, unit: 'GB/s' },
    { title: "The adapter's ceiling: multiply-adds", value: most.flopsPerSecond / 1e9, unit: 'GFLOP/s' },
  ];
  for (const kernel of kernelsOf(isRealGpu)) {
    const { rate, unit, share } = await speedOf(kernel, most);
    findings.push({
      title: `Share of ${kernel.flops ? 'the multiply-adds' : 'the copy'}: ${kernel.title}`,
      value: 100 * share!,
      unit: '%',
      detail: `${rounded(rate)} ${unit}`,
      atLeast: isRealGpu && !kernel.flops ? COPY_SHARE_TARGET : undefined,
    });
  }
  return findings;
}
