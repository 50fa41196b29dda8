// Kernels that are a fused expression and nothing more.

import { isNarrow } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { MapKernel, PlaceKernel } from '../../kernel.js';
import { writing } from './access.js';
import { forEach } from './each.js';
import { defineExpression, workOf } from './expression.js';
import { positionCode, quadAccess } from './positions.js';
import { throughTile } from './transpose.js';
import { TINY_SIZE, type Lowered, type Tuning } from './tuning.js';

export function map({ expression }: MapKernel, tuning: Tuning, guarded: boolean): Lowered {
  const size = sizeOf(expression.shape);
  const { terms, stores } = expression;
  // Four narrow values fill whole words.
  const width = size > TINY_SIZE || stores.some(({ term }) => isNarrow(terms[term].dtype)) ? 4 : 1;
  const tiled = guarded ? undefined : throughTile(expression, tuning);
  const dispatch =
    tiled ??
    forEach({ size, width, guarded }, tuning, (shader) => {
      defineExpression(shader, expression, width);
      shader.define('fn run(index: i32) { fused(index); }');
    });
  return { dispatches: [dispatch], work: workOf(expression) };
}

export function place(
  { expression, destination, shift }: PlaceKernel,
  tuning: Tuning,
  guarded: boolean,
): Lowered {
  const size = sizeOf(expression.shape);
  const isAligned = quadAccess(destination) === 'vector' && (shift?.unit ?? 0) % 4 === 0;
  const width = size > TINY_SIZE && size % 4 === 0 && isAligned ? 4 : 1;
  const dispatch = forEach({ size, width, guarded }, tuning, (shader) => {
    defineExpression(shader, expression, width);
    let position = positionCode(shader, 'destination', destination, 'index');
    if (shift) {
      shader.read('shift', shift.storage, 'i32');
      position = `(${position} + shift[0] * ${shader.param('shift_unit', 'int32', shift.unit)})`;
    }
    const { dtype } = expression.terms[expression.result!];
    const store = writing(shader, 'destination', { storage: destination.storage, dtype }, width);
    shader.define(`fn run(index: i32) { ${store(`slot_of(${position})`, 'fused(index)')} }`);
  });
  return { dispatches: [dispatch], work: workOf(expression) };
}
