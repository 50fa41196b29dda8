import type { Tensor } from '../../core/tensor.js';
import { equal } from '../../ops/chainable.js';
import { checkedCondition } from '../../ops/checks.js';
import { where } from '../../ops/selection.js';
import { knownValues } from '../shapes/known.js';

/** Most conditions are about sizes, so the page can tell that they hold, and no kernel has to. */
export const isKnownToHold = (condition: Tensor): boolean => knownValues(condition)?.every(Boolean) === true;

/** The same values, as a tensor that fails with `message` unless all of the condition holds. */
export const failingUnless = (condition: Tensor, message: string, x: Tensor): Tensor =>
  isKnownToHold(condition) ? x : where(equal(checkedCondition(condition, message), 0), x, x);
