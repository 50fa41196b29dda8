// Generates the code that finds an element in a strided layout.

import { collapse, type StridedLayout } from '../../layout.js';
import type { Shader } from '../shader.js';

/** The position of the element with the row-major index `index`, which may also be a vector of indices. */
export function positionCode(shader: Shader, name: string, layout: StridedLayout, index: string): string {
  const { shape, strides, offset } = collapse(layout);
  const int = (field: string, value: number): string => shader.param(`${name}_${field}`, 'int32', value);
  const terms = [int('offset', offset)];
  let span = 1;
  for (let axis = shape.length - 1; axis >= 0; span *= shape[axis--]) {
    if (strides[axis] === 0) continue;
    const steps = span === 1 ? index : `${index} / ${int(`span${axis}`, span)}`;
    const coordinate = axis === 0 ? steps : `${steps} % ${int(`size${axis}`, shape[axis])}`;
    terms.push(`${coordinate} * ${int(`stride${axis}`, strides[axis])}`);
  }
  return `(${terms.join(' + ')})`;
}

/** How four elements that start at a multiple of four lie in memory. */
export function quadAccess(layout: StridedLayout): 'vector' | 'repeated' | 'scattered' {
  const { shape, strides, offset } = collapse(layout);
  const last = shape.length - 1;
  if (last > 0 && shape[last] % 4 !== 0) return 'scattered';
  if (last < 0 || strides[last] === 0) return 'repeated';
  const isAligned = offset % 4 === 0 && strides.every((stride, axis) => axis === last || stride % 4 === 0);
  return strides[last] === 1 && isAligned ? 'vector' : 'scattered';
}
