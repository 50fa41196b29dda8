// The most that the adapter can do, measured on bare WebGPU: a copy, and multiply-adds that touch no memory.

import { medianTimeOf } from '../shared/timing.js';

/** Threads in a workgroup, and quads for each thread. GPUs like the first, and software adapters the others. */
const SHAPES = [
  [256, 1],
  [64, 4],
  [8, 64],
];

const copy = (threads: number, quads: number): string => `
  @compute @workgroup_size(${threads}) fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let first = (group.y * 256 + group.x) * ${threads * quads} + local;
    for (var i = 0u; i < ${quads}; i++) { output[first + i * ${threads}] = input[first + i * ${threads}]; }
  }`;

const [TURNS, CHAINS] = [1024, [0, 1, 2, 3, 4, 5, 6, 7]];

const multiplyAdds = (threads: number): string => `
  @compute @workgroup_size(${threads}) fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let at = (group.y * 256 + group.x) * ${threads} + local;
    let factor = input[at];
    ${CHAINS.map((i) => `var sum${i} = factor + ${i}.0;`).join('')}
    for (var turn = 0; turn < ${TURNS / 4}; turn++) {
      ${CHAINS.map((i) => `sum${i} = fma(sum${i}, factor, factor);`)
        .join('')
        .repeat(4)}
    }
    output[at] = ${CHAINS.map((i) => `sum${i}`).join(' + ')};
  }`;

/** Both are for a second. */
export interface Ceilings {
  /** Read and written together. */
  readonly gigabytes: number;
  readonly gigaflops: number;
}

export async function measureCeilings(isRealGpu: boolean, signal?: AbortSignal): Promise<Ceilings> {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  const device = await adapter!.requestDevice();
  // A GPU needs more than its caches hold, and enough dispatches to outweigh the wait for its answer.
  const [quads, threadCount, repeats] = isRealGpu ? [2 ** 23, 2 ** 19, 4] : [2 ** 20, 2 ** 12, 1];
  const buffers = [0, 1].map(() => device.createBuffer({ size: 16 * quads, usage: GPUBufferUsage.STORAGE }));

  async function secondsOf(main: string, workgroups: number): Promise<number> {
    const code = `@group(0) @binding(0) var<storage> input: array<vec4f>;
      @group(0) @binding(1) var<storage, read_write> output: array<vec4f>; ${main}`;
    const compute = { module: device.createShaderModule({ code }) };
    const pipeline = await device.createComputePipelineAsync({ layout: 'auto', compute });
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    const run = (): Promise<unknown> => {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      for (let i = 0; i < repeats; i++)
        pass.dispatchWorkgroups(Math.min(workgroups, 256), Math.ceil(workgroups / 256));
      pass.end();
      device.queue.submit([encoder.finish()]);
      return device.queue.onSubmittedWorkDone();
    };
    return (await medianTimeOf(run, signal)) / 1000 / repeats;
  }

  const [copying, computing]: number[][] = [[], []];
  try {
    for (const [threads, each] of SHAPES) {
      copying.push(await secondsOf(copy(threads, each), quads / threads / each));
      computing.push(await secondsOf(multiplyAdds(threads), threadCount / threads));
    }
  } finally {
    device.destroy();
  }
  return {
    gigabytes: (2 * 16 * quads) / Math.min(...copying) / 1e9,
    gigaflops: (2 * 4 * TURNS * CHAINS.length * threadCount) / Math.min(...computing) / 1e9,
  };
}
