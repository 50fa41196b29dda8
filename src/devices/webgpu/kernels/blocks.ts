// Binds a quantised operand, with the WGSL that unpacks its format.

import halves from '../../../../shaders/dtypes/halves.wgsl';
import blocks from '../../../../shaders/quantized/blocks.wgsl';
import byGroup from '../../../../shaders/quantized/by-group.wgsl';
import byQuad from '../../../../shaders/quantized/by-quad.wgsl';
import iq4_nl from '../../../../shaders/quantized/formats/iq4_nl.wgsl';
import q4_0 from '../../../../shaders/quantized/formats/q4_0.wgsl';
import q4_1 from '../../../../shaders/quantized/formats/q4_1.wgsl';
import q4_f32 from '../../../../shaders/quantized/formats/q4_f32.wgsl';
import q4_k from '../../../../shaders/quantized/formats/q4_k.wgsl';
import q5_0 from '../../../../shaders/quantized/formats/q5_0.wgsl';
import q5_1 from '../../../../shaders/quantized/formats/q5_1.wgsl';
import q5_k from '../../../../shaders/quantized/formats/q5_k.wgsl';
import q6_k from '../../../../shaders/quantized/formats/q6_k.wgsl';
import q8_0 from '../../../../shaders/quantized/formats/q8_0.wgsl';
import q8_f32 from '../../../../shaders/quantized/formats/q8_f32.wgsl';
import groups from '../../../../shaders/quantized/groups.wgsl';
import { GROUP_SIZE, QUANTIZATIONS } from '../../../protocol/quantization.js';
import type { Shader, Width } from '../shader.js';
import type { Stored } from './access.js';

const FORMATS = { q4_0, q4_1, q5_0, q5_1, q8_0, iq4_nl, q4_f32, q8_f32, q4_k, q5_k, q6_k };

/** For a thread that takes one quad at a time it provides `name_unpack`, and for one that takes whole groups `name_dot`. */
export function defineBlocks(shader: Shader, name: string, source: Stored, quads: Width): Shader {
  const { storage, part, firstByte = 0, quantization } = source;
  const { values, bytes } = QUANTIZATIONS[quantization!];
  return shader
    .read(`${name}_words`, storage, 'u32', part)
    .ints({ [`${name}_first_byte`]: firstByte })
    .constants({ [`${name}_BLOCK_BYTES`]: bytes, [`${name}_BLOCK_GROUPS`]: values / GROUP_SIZE })
    .include(halves)
    .include(groups, { words: quads === 4 ? 'vec4u' : 'u32', lanes: quads === 4 ? 'LANES_OF_QUAD' : '0' })
    .include(blocks, { w: name })
    .include(FORMATS[quantization!], { w: name })
    .include(quads === 4 ? byGroup : byQuad, { w: name, lane: 4 });
}
