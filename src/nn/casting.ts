// Makes the variables that take the place of a module's own in another dtype.

import { unpacked } from '../core/dispatch.js';
import { connect } from '../core/engine.js';
import { placement } from '../core/placement.js';
import { Variable } from '../core/variable.js';
import { arithmeticOf, isFloat, type DType } from '../protocol/dtype.js';
import { convertedFor } from './moving.js';
import { isStatistic, markStatistic } from './statistics.js';

/** Gives nothing for a variable that stays as it is. A moving statistic is never a half, in which its small changes would be lost. */
export function castVariable(variable: Variable, wanted: DType): Variable | undefined {
  const dtype = isStatistic(variable) ? arithmeticOf(wanted) : wanted;
  if (!isFloat(variable.dtype) || (variable.dtype === dtype && !variable.quantization)) return undefined;
  const value = convertedFor(placement.device ?? connect().deviceNamed('auto'), unpacked(variable), dtype);
  const next = new Variable(value, variable.trainable, variable.name);
  return isStatistic(variable) ? markStatistic(next) : next;
}
