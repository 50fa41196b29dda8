// The frame of every kernel that computes each output element by itself.

import eachSource from '../../../../shaders/each.wgsl';
import { ceilDiv, Shader, wgslType, type Dispatch, type Width } from '../shader.js';
import type { Tuning } from './tuning.js';

export const widthFor = (length: number): Width => (length % 4 === 0 ? 4 : 1);

/** Starts a shader that handles `width` elements as one value of the types `Floats` and `Ints`. */
export function shaderOfWidth(threads: number, width: Width): Shader {
  return new Shader(threads)
    .constants({ WIDTH: width })
    .aliases({ Floats: wgslType('float32', width), Ints: wgslType('int32', width) })
    .define(`const LANES = ${width === 4 ? 'LANES_OF_QUAD' : '0'};`)
    .define(`fn slot_of(index: i32) -> i32 { return index >> ${width >> 1}u; }`)
    .define(`fn lanes_from(quad: vec4f, lane: i32) -> Floats { return quad${width === 4 ? '' : '[lane]'}; }`);
}

/** Small workgroups spread few threads over more of a GPU, and leave each more registers. */
const HEAVY_THREADS = 64;

export interface Range {
  readonly size: number;
  readonly width: Width;
  /** Makes the kernel do nothing if a check that its launch names has failed. */
  readonly guarded?: boolean;
  /** Whether each index is a long loop, and so enough work for one thread. */
  readonly isHeavy?: boolean;
}

/** Dispatches `run(index)`, which `define` must provide, over a range of indices. */
export function forEach(
  { size, width, guarded, isHeavy }: Range,
  tuning: Tuning,
  define: (shader: Shader) => void,
): Dispatch {
  const [threads, run] = isHeavy
    ? [Math.min(tuning.threads, HEAVY_THREADS), 1]
    : [tuning.threads, tuning.run];
  const shader = shaderOfWidth(threads, width).include(eachSource).constants({ RUN: run });
  if (guarded) shader.guarded();
  shader.ints({ size }).define(`fn cancelled() -> bool { return ${guarded ? 'guard_failed()' : 'false'}; }`);
  define(shader);
  return shader.dispatchThreads(ceilDiv(size, width * run));
}
