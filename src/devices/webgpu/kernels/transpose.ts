// On a GPU, an expression that reads its sources across their rows goes through a tile of workgroup memory.

import source from '../../../../shaders/tiled/transpose.wgsl';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import type { Expression } from '../../kernel.js';
import { collapse } from '../../layout.js';
import { ceilDiv, wgslType, type Dispatch } from '../shader.js';
import { writing } from './access.js';
import { shaderOfWidth, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import type { Tuning } from './tuning.js';

const TILE = 32;

/** Gives nothing unless all the large sources have the same transposed layout, with rows that half fill a tile. */
export function throughTile(expression: Expression, { family, threads }: Tuning): Dispatch | undefined {
  const { shape: whole, terms, stores } = expression;
  if (family === 'register' || stores.length > 1 || terms.some(({ kind }) => kind === 'previous'))
    return undefined;
  const [layout, ...others] = terms.flatMap((term) =>
    term.kind === 'load' && term.storage.bytes >= bytesOf({ ...term, shape: whole })
      ? collapse(term.layout)
      : [],
  );
  const axis = layout ? layout.strides.indexOf(1) : -1;
  if (
    axis < 0 ||
    axis === layout.shape.length - 1 ||
    others.some(({ strides }) => `${strides}` !== `${layout.strides}`)
  )
    return undefined;
  const { shape } = layout;
  const [down, middle, across] = [shape[axis], sizeOf(shape.slice(axis + 1, -1)), shape.at(-1)!];
  if (Math.min(down, across) < TILE / 2) return undefined;

  const [{ term, storage }] = stores;
  const [{ dtype }, width] = [terms[term], widthFor(across)];
  const shader = shaderOfWidth(threads, width)
    .include(source, { lane: width })
    .ints({ down, middle, across });
  defineExpression(shader, { ...expression, stores: [], result: term }, 1);
  const store = writing(shader, 'output', { storage, dtype }, width);
  shader.aliases({ Element: wgslType(dtype), Elements: wgslType(dtype, width) });
  shader.define(`fn store(at: i32, values: Elements) { ${store('at', 'values')} }`);
  return shader.dispatch((sizeOf(shape) / (down * across)) * ceilDiv(down, TILE) * ceilDiv(across, TILE));
}
