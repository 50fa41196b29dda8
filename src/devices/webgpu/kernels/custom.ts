// A user's own kernel. Its text comes first in the shader, so that the compiler's line numbers are the user's.

import frame from '../../../../shaders/custom.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, wgslType, type Dispatch } from '../shader.js';
import { WORK_PER_ELEMENT, type Lowered } from './tuning.js';

const THREADS = 64;

export function custom({ inputs, outputs: [output], attrs }: PrimitiveKernel<'Custom'>): Lowered {
  const { wgsl, names, ints, floats } = attrs;
  const size = sizeOf(output.shape);
  const fields = [
    ...Object.keys(ints).map((name) => `${name}: i32`),
    ...Object.keys(floats).map((name) => `${name}: f32`),
  ];
  const source = [
    wgsl,
    `struct gradwire_Params { gradwire_first_group: i32, gradwire_size: i32, ${fields.join()} }`,
    '@group(0) @binding(0) var<uniform> params: gradwire_Params;',
    `@group(0) @binding(1) var<storage, read_write> gradwire_output: array<${wgslType(output.dtype)}>;`,
    ...inputs.map(
      ({ dtype }, i) => `@group(0) @binding(${i + 2}) var<storage> ${names[i]}: array<${wgslType(dtype)}>;`,
    ),
  ].join('\n');

  // An empty input has no memory, but its binding needs some.
  const standIn = new Storage(4);
  const dispatch: Dispatch = {
    code: {
      key: source,
      files: [frame],
      source: (texts) => `${source}\n${texts[frame]}`,
      userLines: wgsl.split('\n'),
    },
    words: [
      0,
      size,
      ...Object.values(ints),
      ...new Int32Array(Float32Array.from(Object.values(floats)).buffer),
    ],
    bindings: [
      output.storage,
      ...inputs.map(({ shape, storage }) => (sizeOf(shape) > 0 ? storage : standIn)),
    ],
    parts: [],
    access: `w${'r'.repeat(inputs.length)}`,
    workgroups: ceilDiv(size, THREADS),
  };
  return { dispatches: [dispatch], scratch: [standIn], work: 4 * size * WORK_PER_ELEMENT };
}
