// How fast each pair of a rotary embedding turns.

import { finiteOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { invalid } from '../protocol/status.js';

/** `factor` is how many times longer the context becomes, and `originalLength` what it was in the first training. */
export type RopeScaling =
  | { readonly type: 'linear'; readonly factor: number }
  | {
      readonly type: 'llama3';
      readonly factor: number;
      readonly originalLength: number;
      /** A pair that turns fewer times than the first in the original context is slowed fully, and one past the second not at all. The defaults are 1 and 4. */
      readonly lowFrequencyFactor?: number;
      readonly highFrequencyFactor?: number;
    }
  | {
      readonly type: 'yarn';
      readonly factor: number;
      readonly originalLength: number;
      /** The same two bounds. The defaults are 1 and 32. */
      readonly betaSlow?: number;
      readonly betaFast?: number;
      /** Whether the bounds are rounded to whole pairs. The default is true. */
      readonly truncate?: boolean;
      /** Multiplies the result. The default is `0.1 * log(factor) + 1`. */
      readonly attentionFactor?: number;
    };

export interface Frequencies {
  /** Radians for each position. */
  readonly speeds: Float64Array;
  readonly magnitude: number;
}

function positive(name: string, value: unknown): number {
  if (finiteOf(name, value) <= 0) throw invalid(`${name} must be above 0, not ${value}`);
  return value as number;
}

/** Goes from 0 at `from` to 1 at `to`. */
const ramp = (x: number, from: number, to: number): number =>
  Math.min(Math.max((x - from) / (to - from || 1e-3), 0), 1);

export const yarnMagnitude = (factor: number, weight = 1): number =>
  0.1 * weight * Math.log(Math.max(factor, 1)) + 1;

/** Gives how far a pair is slowed, from 0 to 1. */
function slowingOf(
  scaling: RopeScaling,
  depth: number,
  base: number,
): (speed: number, pair: number) => number {
  oneOf("the scaling's type", scaling.type, ['linear', 'llama3', 'yarn']);
  if (scaling.type === 'linear') {
    optionsOf(scaling, ['type', 'factor']);
    return () => 1;
  }
  const turnsAtSpeedOne = positive('originalLength', scaling.originalLength) / (2 * Math.PI);
  const shared = ['type', 'factor', 'originalLength'] as const;
  if (scaling.type === 'llama3') {
    const { lowFrequencyFactor = 1, highFrequencyFactor = 4 } = optionsOf(scaling, [
      ...shared,
      'lowFrequencyFactor',
      'highFrequencyFactor',
    ]);
    const [low, high] = [
      positive('lowFrequencyFactor', lowFrequencyFactor),
      positive('highFrequencyFactor', highFrequencyFactor),
    ];
    return (speed) => 1 - ramp(speed * turnsAtSpeedOne, low, high);
  }
  const {
    betaFast = 32,
    betaSlow = 1,
    truncate = true,
  } = optionsOf(scaling, [...shared, 'betaFast', 'betaSlow', 'truncate', 'attentionFactor']);
  const pairWith = (turns: number): number =>
    (depth * Math.log(turnsAtSpeedOne / turns)) / (2 * Math.log(base));
  const [fast, slow] = [pairWith(positive('betaFast', betaFast)), pairWith(positive('betaSlow', betaSlow))];
  return (_, pair) =>
    ramp(
      pair,
      Math.max(truncate ? Math.floor(fast) : fast, 0),
      Math.min(truncate ? Math.ceil(slow) : slow, depth - 1),
    );
}

export function frequenciesOf(depth: number, base = 10_000, scaling?: RopeScaling): Frequencies {
  positive('base', base);
  const speeds = Float64Array.from({ length: depth / 2 }, (_, pair) => base ** ((-2 * pair) / depth));
  if (!scaling) return { speeds, magnitude: 1 };
  const [slowing, factor] = [slowingOf(scaling, depth, base), positive('factor', scaling.factor)];
  return {
    speeds: speeds.map((speed, pair) => speed * (1 + slowing(speed, pair) * (1 / factor - 1))),
    magnitude:
      scaling.type === 'yarn'
        ? positive('attentionFactor', scaling.attentionFactor ?? yarnMagnitude(factor))
        : 1,
  };
}
