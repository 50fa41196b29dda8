// Runs a schedule in the precision of the variables that it is for.

import { asFloat, asTensor, checkRank } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import type { Precision } from './precision.js';
import type { Schedule } from './schedules.js';

/** A schedule of the user's is promised an int32, so only these are given a float64 step. */
const takingFloats = new WeakSet<Schedule>();

/** Marks a schedule that computes in float64 when its step is float64. */
export function takesFloats(schedule: Schedule): Schedule {
  takingFloats.add(schedule);
  return schedule;
}

export function rateAt(schedule: Schedule, step: Tensor, precision: Precision): Tensor {
  const rate = schedule(precision === 'float64' && takingFloats.has(schedule) ? step.cast(precision) : step);
  return asTensor(checkRank("the schedule's rate", asFloat(rate), 0), precision);
}
