// Halves and integers of 8 or 16 bits are computed in 32 bits, and the result is rounded or wrapped once. Gradwire's
// kernels do the same. TensorFlow lacks many kernels for these dtypes, and some that it has round at every step.

import { arithmeticOf, isBool, isNarrow } from '../../../../protocol/dtype.js';
import { isElementwise } from '../../../../protocol/primitives/elementwise.js';
import type { Op } from '../../../../protocol/primitives/index.js';
import type { Spec } from '../../../../protocol/shape.js';
import { dtypeIn } from '../block.js';
import type { Rule } from './rule.js';

/** The other primitives that take narrow dtypes only move them. */
const computes = (op: Op): boolean =>
  isElementwise(op) ? op !== 'Where' : op === 'Softmax' || op === 'LogSoftmax' || op === 'Normalize';

const isWidened = ({ dtype }: Spec): boolean => isNarrow(dtype) && !isBool(dtype);

export const computesWider = (op: Op, operands: readonly Spec[]): boolean =>
  computes(op) && operands.some(isWidened);

export const inArithmetic = (spec: Spec): Spec =>
  isWidened(spec) ? { dtype: arithmeticOf(spec.dtype), shape: spec.shape } : spec;

/** Makes a rule for narrow operands of the rule for 32-bit ones. */
export const widening =
  (rule: Rule<Op>): Rule<Op> =>
  (inputs, context, attrs) => {
    const { block, shapes, outputs } = context;
    const wide = inputs.map((x, i) =>
      block.cast(x, inArithmetic({ dtype: dtypeIn(x), shape: shapes[i] }).dtype),
    );
    const results = [rule(wide, { ...context, outputs: outputs.map(inArithmetic) }, attrs)].flat();
    return results.map((y, i) => block.cast(y, outputs[i].dtype));
  };
