// Generates the loads and stores of a buffer. Narrow values are packed in words, and converted on the way.

import halves from '../../../../shaders/dtypes/halves.wgsl';
import lanes from '../../../../shaders/narrow/lanes.wgsl';
import loadOne from '../../../../shaders/narrow/load-one.wgsl';
import smallInteger from '../../../../shaders/narrow/small-integer.wgsl';
import storeOne from '../../../../shaders/narrow/store-one.wgsl';
import { bytesPerElement, DTYPES, isHalf, isNarrow, type DType } from '../../../protocol/dtype.js';
import type { Storage } from '../../kernel.js';
import { wgslType, type Shader, type Width } from '../shader.js';

interface Stored {
  readonly storage: Storage;
  readonly dtype: DType;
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

const slotOf = (name: string, at: string, width: Width): string =>
  `${name}[${at}${width === 4 ? ' >> 2u' : ''}]`;

/** The code for the `width` elements at a position of a buffer that is bound. */
export function loadCode(shader: Shader, name: string, dtype: DType, width: Width, at: string): string {
  if (!isNarrow(dtype)) return slotOf(name, at, width);
  const bytes = `${bytesPerElement(dtype)}`;
  includeNarrow(shader, dtype).include(lanes);
  if (width === 4) return `decode_${dtype}(split_${bytes}(${slotOf(name, at, width)}))`;
  shader.include(loadOne, { name, dtype, bytes });
  return `${name}_element(${at})`;
}

/** Binds a buffer, and gives the function that writes the code of a load. */
export function reading(
  shader: Shader,
  name: string,
  { storage, dtype }: Stored,
  width: Width,
): (at: string) => string {
  shader.read(name, storage, storedType(dtype, width));
  return (at) => loadCode(shader, name, dtype, width, at);
}

/** Provides `name(position)`, which gives floats. */
export function defineFloatLoad(shader: Shader, name: string, source: Stored, width: Width): Shader {
  const [type, load] = [wgslType('float32', width), reading(shader, `${name}_values`, source, width)];
  return shader.define(`fn ${name}(at: i32) -> ${type} { return ${type}(${load('at')}); }`);
}

/** Binds a buffer, and gives the function that writes the code of a store. */
export function writing(
  shader: Shader,
  name: string,
  { storage, dtype }: Stored,
  width: Width,
): (at: string, value: string) => string {
  const sharesWords = isNarrow(dtype) && width === 1;
  shader.write(name, storage, sharesWords ? 'atomic<u32>' : storedType(dtype, width));
  if (!isNarrow(dtype)) return (at, value) => `${slotOf(name, at, width)} = ${value};`;
  const bytes = `${bytesPerElement(dtype)}`;
  includeNarrow(shader, dtype).include(lanes);
  if (!sharesWords)
    return (at, value) => `${slotOf(name, at, width)} = join_${bytes}(encode_${dtype}(${value}));`;
  shader.include(storeOne, { name, bytes });
  return (at, value) => `${name}_put(${at}, encode_${dtype}(vec4(${value})).x);`;
}
