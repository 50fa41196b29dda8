// Compiles shaders in the background and keeps the pipelines that are in use.

import { messageOf, type Status } from '../../protocol/status.js';
import { MAX_PARAMS_BYTES, type Dispatch } from './shader.js';

export interface Pipeline {
  readonly layout: GPUBindGroupLayout;
  /** Set until one of the two fields after it is. */
  compiling?: Promise<void>;
  pipeline?: GPUComputePipeline;
  failure?: Status;
}

const MAX_PIPELINES = 2048;

export class PipelineCache {
  compiled = 0;

  /** Least recently used first. */
  private readonly pipelines = new Map<string, Pipeline>();
  private readonly layouts = new Map<string, GPUBindGroupLayout>();

  constructor(private readonly device: GPUDevice) {}

  get(dispatch: Dispatch): Pipeline {
    const { pipelines } = this;
    const pipeline = pipelines.get(dispatch.key) ?? this.compile(dispatch);
    pipelines.delete(dispatch.key);
    pipelines.set(dispatch.key, pipeline);
    if (pipelines.size > MAX_PIPELINES) pipelines.delete(pipelines.keys().next().value!);
    return pipeline;
  }

  async settled(): Promise<void> {
    for (const { compiling } of [...this.pipelines.values()]) await compiling;
  }

  private compile(dispatch: Dispatch): Pipeline {
    this.compiled++;
    const entry: Pipeline = { layout: this.layoutOf(dispatch.access) };
    entry.compiling = this.build(dispatch.source(), entry.layout)
      .then(
        (pipeline) => void (entry.pipeline = pipeline),
        (error) =>
          void (entry.failure = {
            code: 'INTERNAL',
            message: `a shader did not compile: ${messageOf(error)}`,
          }),
      )
      .finally(() => (entry.compiling = undefined));
    return entry;
  }

  private async build(code: string, bindings: GPUBindGroupLayout): Promise<GPUComputePipeline> {
    const { device } = this;
    device.pushErrorScope('validation');
    const module = device.createShaderModule({ code });
    const parsing = device.popErrorScope();
    const layout = device.createPipelineLayout({ bindGroupLayouts: [bindings] });
    const [parsed, built] = await Promise.allSettled([
      parsing,
      device.createComputePipelineAsync({ layout, compute: { module, entryPoint: 'main' } }),
    ]);
    if (built.status === 'fulfilled') return built.value;
    throw parsed.status === 'fulfilled' && parsed.value ? new Error(parsed.value.message) : built.reason;
  }

  /** Not `layout: 'auto'`, which drops unused bindings and has no dynamic offsets. */
  private layoutOf(access: string): GPUBindGroupLayout {
    const known = this.layouts.get(access);
    if (known) return known;
    const buffers: GPUBufferBindingLayout[] = [
      { type: 'uniform', hasDynamicOffset: true, minBindingSize: MAX_PARAMS_BYTES },
      ...[...access].map((mode) => ({ type: mode === 'r' ? 'read-only-storage' : 'storage' }) as const),
    ];
    const entries = buffers.map((buffer, binding) => ({
      binding,
      buffer,
      visibility: GPUShaderStage.COMPUTE,
    }));
    const layout = this.device.createBindGroupLayout({ entries });
    this.layouts.set(access, layout);
    return layout;
  }
}
