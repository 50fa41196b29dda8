// Compiles shaders in the background and keeps the pipelines that are in use.

import { messageOf, statusOf, type Status } from '../../protocol/status.js';
import { MAX_PARAMS_BYTES, type Code } from './shader.js';
import type { ShaderLibrary } from './shader-library.js';

export interface Pipeline {
  readonly layout: GPUBindGroupLayout;
  /** Set until one of the two fields after it is. */
  compiling?: Promise<void>;
  pipeline?: GPUComputePipeline;
  failure?: Status;
  /** Set if the failure is that of a pack, which may load at another try. */
  retry?: () => void;
}

const MAX_PIPELINES = 2048;

export class PipelineCache {
  compiled = 0;

  /** Least recently used first. */
  readonly #pipelines = new Map<string, Pipeline>();
  readonly #layouts = new Map<string, GPUBindGroupLayout>();
  readonly #device: GPUDevice;
  readonly #library: ShaderLibrary;

  constructor(device: GPUDevice, library: ShaderLibrary) {
    this.#library = library;
    this.#device = device;
  }

  get size(): number {
    return this.#pipelines.size;
  }

  get(code: Code, access: string): Pipeline {
    const pipeline = this.#pipelines.get(code.key) ?? this.#compile(code, access);
    this.#pipelines.delete(code.key);
    this.#pipelines.set(code.key, pipeline);
    if (this.#pipelines.size > MAX_PIPELINES) this.#pipelines.delete(this.#pipelines.keys().next().value!);
    return pipeline;
  }

  async settled(): Promise<void> {
    for (const { compiling } of [...this.#pipelines.values()]) await compiling;
  }

  #compile(code: Code, access: string): Pipeline {
    this.compiled++;
    const entry: Pipeline = { layout: this.#layoutOf(access) };
    this.#start(code, entry);
    return entry;
  }

  #start(code: Code, entry: Pipeline): void {
    entry.failure = entry.retry = undefined;
    const lacksPack = (error: unknown): void => {
      entry.failure = statusOf(error);
      entry.retry = () => this.#start(code, entry);
    };
    entry.compiling = this.#library
      .load(code.files)
      .then(() => this.#build(code, entry), lacksPack)
      .finally(() => (entry.compiling = undefined));
  }

  async #build(code: Code, entry: Pipeline): Promise<void> {
    this.#device.pushErrorScope('validation');
    const module = this.#device.createShaderModule({ code: code.source(this.#library.texts) });
    const parsing = this.#device.popErrorScope();
    const layout = this.#device.createPipelineLayout({ bindGroupLayouts: [entry.layout] });
    const [, built] = await Promise.allSettled([
      parsing,
      this.#device.createComputePipelineAsync({ layout, compute: { module } }),
    ]);
    if (built.status === 'fulfilled') entry.pipeline = built.value;
    else entry.failure = await explain(module, code, built.reason);
  }

  /** Not `layout: 'auto'`, which drops unused bindings and has no dynamic offsets. */
  #layoutOf(access: string): GPUBindGroupLayout {
    const known = this.#layouts.get(access);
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
    const layout = this.#device.createBindGroupLayout({ entries });
    this.#layouts.set(access, layout);
    return layout;
  }
}

async function explain(module: GPUShaderModule, { userLines }: Code, reason: unknown): Promise<Status> {
  const { messages } = await module.getCompilationInfo();
  const error = messages.find(({ type }) => type === 'error');
  const cause = error?.message ?? messageOf(reason);
  if (!userLines) return { code: 'INTERNAL', message: `a shader did not compile: ${cause}` };
  const line = error && userLines[error.lineNum - 1];
  const message =
    error && line !== undefined
      ? `line ${error.lineNum} of the WGSL: ${cause}\n${line}`
      : `the WGSL must define fn compute(index: i32), which returns one element of the output: ${cause}`;
  return { code: 'INVALID_ARGUMENT', message };
}
