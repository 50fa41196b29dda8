// Each kind of kernel as a share of what the adapter can do at most. The demo's benchmark measures the same.

import * as gw from 'gradwire';
import { measureCeilings } from '../../demo/benchmark/ceilings.js';
import { fits, LARGE, SMALL, speedOf } from '../../demo/benchmark/kernels.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding } from './measurement.js';

/** The percentage that a kernel which only moves bytes should reach on a real GPU. */
const COPY_SHARE_TARGET = 70;

export async function ceilings(): Promise<Finding[]> {
  const info = await gw.init();
  const isRealGpu = info.device === 'webgpu' && !info.software;
  const most = await measureCeilings(isRealGpu);
  const findings: Finding[] = [
    { title: "The adapter's ceiling: a copy", value: most.gigabytes, unit: 'GB/s' },
    { title: "The adapter's ceiling: multiply-adds", value: most.gigaflops, unit: 'GFLOP/s' },
  ];
  for (const kernel of (isRealGpu ? LARGE : SMALL).filter((each) => fits(each, info))) {
    const { gigaflops, gigabytes, share } = await speedOf(kernel, most);
    findings.push({
      title: `Share of the nearer ceiling: ${kernel.title}`,
      value: 100 * share!,
      unit: '%',
      detail: `${gigaflops ? `${rounded(gigaflops)} GFLOP/s, ` : ''}${rounded(gigabytes)} GB/s`,
      atLeast: isRealGpu && !kernel.flops ? COPY_SHARE_TARGET : undefined,
    });
  }
  return findings;
}
