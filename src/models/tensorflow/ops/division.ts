// TensorFlow's quotients and remainders.

import * as ops from '../../../ops/chainable.js';
import { isHalf, isInteger } from '../../../protocol/dtype.js';
import { floorDiv, mod, truncateDiv, truncateMod } from '../../ops/division.js';
import { direct, type TfOps } from './definition.js';

const div = direct(2, (a, b) => (isInteger(a.dtype) ? truncateDiv(a, b) : ops.div(a, b)));

export const divisionOps: TfOps = {
  RealDiv: div,
  Div: div,
  TruncateDiv: direct(2, truncateDiv),
  // TensorFlow rounds a quotient of halves before it takes the floor.
  FloorDiv: direct(2, (a, b) => (isHalf(a.dtype) ? ops.floor(ops.div(a, b)) : floorDiv(a, b))),
  FloorMod: direct(2, mod),
  Mod: direct(2, truncateMod),
  TruncateMod: direct(2, truncateMod),
};
