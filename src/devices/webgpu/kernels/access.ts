// Generates the loads and stores of a buffer. Narrow values are packed in words, and converted on the way.
// A place in a buffer counts its values of `width` elements each.

import halves from '../../../../shaders/dtypes/halves.wgsl';
import lanes from '../../../../shaders/narrow/lanes.wgsl';
import loadOne from '../../../../shaders/narrow/load-one.wgsl';
import smallInteger from '../../../../shaders/narrow/small-integer.wgsl';
import storeOne from '../../../../shaders/narrow/store-one.wgsl';
import { bytesPerElement, DTYPES, isHalf, isNarrow, type DType } from '../../../protocol/dtype.js';
import type { Spec } from '../../../protocol/shape.js';
import type { Storage } from '../../kernel.js';
import { wgslType, type Shader, type Width } from '../shader.js';
import { defineBlocks } from './blocks.js';
import type { Tuning } from './tuning.js';

export interface Stored extends Omit<Spec, 'shape'> {
  readonly storage: Storage;
  /** For a matrix that lies in several buffers: the one to read, and where in it the quantised blocks start. */
  readonly part?: number;
  readonly firstByte?: number;
}

/** Provides `decode_<dtype>` and `encode_<dtype>`, between four values and their bits, and `round_<dtype>`. */
export function includeNarrow(shader: Shader, dtype: DType): Shader {
  const { lowest, highest } = DTYPES[dtype];
  if (isHalf(dtype)) return shader.include(halves);
  return shader.include(smallInteger, { dtype, lowest: `${lowest}`, highest: `${highest}` });
}

/** The type of what a buffer holds `width` elements in. */
const storedType = (dtype: DType, width: Width): string =>
  !isNarrow(dtype) ? wgslType(dtype, width) : width * bytesPerElement(dtype) > 4 ? 'vec2u' : 'u32';

/** The code for the `width` elements at a place of a buffer that is bound. */
export function loadCode(shader: Shader, name: string, dtype: DType, width: Width, at: string): string {
  if (!isNarrow(dtype)) return `${name}[${at}]`;
  const bytes = `${bytesPerElement(dtype)}`;
  includeNarrow(shader, dtype).include(lanes);
  if (width === 4) return `decode_${dtype}(split_${bytes}(${name}[${at}]))`;
  shader.include(loadOne, { name, dtype, bytes });
  return `${name}_element(${at})`;
}

/** Binds a buffer, and gives the function that writes the code of a load. */
export function reading(
  shader: Shader,
  name: string,
  { storage, dtype, part }: Stored,
  width: Width,
): (at: string) => string {
  shader.read(name, storage, storedType(dtype, width), part);
  return (at) => loadCode(shader, name, dtype, width, at);
}

/**
 * Provides `name(place)`, which gives floats. It is for the hot kernels, so the adapter converts float16 if it can, although
 * it may flush subnormals.
 */
export function defineFloatLoad(
  shader: Shader,
  name: string,
  source: Stored,
  width: Width,
  { hasF16 }: Tuning,
): Shader {
  const [type, values] = [wgslType('float32', width), `${name}_values`];
  if (source.quantization) {
    const load = width === 4 ? `${name}_unpack(at)` : `${name}_unpack(at >> 2u)[at & 3]`;
    return defineBlocks(shader, name, source, 1).define(`fn ${name}(at: i32) -> ${type} { return ${load}; }`);
  }
  const isNative = hasF16 && source.dtype === 'float16';
  if (isNative)
    shader.directive('enable f16').read(values, source.storage, width === 4 ? 'vec4h' : 'f16', source.part);
  const load = isNative ? `${values}[at]` : reading(shader, values, source, width)('at');
  return shader.define(`fn ${name}(at: i32) -> ${type} { return ${type}(${load}); }`);
}

/** Whether tiles of these operands can be kept in workgroup memory as float16, at half the traffic. Sums stay float32. */
export const stagesHalves = (operands: readonly Stored[], { hasF16 }: Tuning): boolean =>
  hasF16 && operands.every(({ dtype }) => dtype === 'float16');

/** Binds a buffer, and gives the function that writes the code of a store. */
export function writing(
  shader: Shader,
  name: string,
  { storage, dtype }: Stored,
  width: Width,
): (at: string, value: string) => string {
  const sharesWords = isNarrow(dtype) && width === 1;
  shader.write(name, storage, sharesWords ? 'atomic<u32>' : storedType(dtype, width));
  if (!isNarrow(dtype)) return (at, value) => `${name}[${at}] = ${value};`;
  const bytes = `${bytesPerElement(dtype)}`;
  includeNarrow(shader, dtype).include(lanes);
  if (!sharesWords) return (at, value) => `${name}[${at}] = join_${bytes}(encode_${dtype}(${value}));`;
  shader.include(storeOne, { name, bytes });
  return (at, value) => `${name}_put(${at}, encode_${dtype}(vec4(${value})).x);`;
}
