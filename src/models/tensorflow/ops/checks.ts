// TensorFlow's ops that fail. One that looks at values fails late: when a result that depends on it is read.

import { asTensor } from '../../../core/operands.js';
import { shapesAgree, showShape, type PartialShape } from '../../../graph/partial-shape.js';
import { checkedCondition, checkNumerics } from '../../../ops/checks.js';
import { invalid, show } from '../../../protocol/status.js';
import { always } from '../../foreign-op.js';
import { isKnownToHold } from '../../ops/checks.js';
import { define, type TfOps } from './definition.js';

const numerics = define(1, ([x], { message }) => checkNumerics(x, message as string));

export const checkOps: TfOps = {
  // TensorFlow's has no output. This one gives a zero, so that the model's outputs can depend on it.
  Assert: define(
    1,
    ([condition], { message = 'an assertion is false' }) =>
      isKnownToHold(condition) ? asTensor(0, 'int32') : checkedCondition(condition, String(message)),
    always('int32'),
  ),
  CheckNumerics: numerics,
  CheckNumericsV2: numerics,
  EnsureShape: define(1, ([x], { shape }) => {
    if (shapesAgree(x.shape, shape as PartialShape)) return x;
    throw invalid(`the shape must be ${showShape(shape as PartialShape)}, not ${show(x.shape)}`);
  }),
};
