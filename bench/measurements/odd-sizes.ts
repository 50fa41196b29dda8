// What a size that fits no tile or vector costs, for each unit of work, over its round neighbour.

import * as gw from 'gradwire';
import type { Workload } from '../engines/engine.js';
import { computing, engine, lossOf } from '../engines/gradwire.js';
import { RandomData, type HostArray } from '../workloads/data.js';
import { rounded } from '../workloads/statistics.js';
import type { Measurement } from './measurement.js';
import { medianTimes } from './timing.js';

interface Neighbours {
  readonly odd: number;
  readonly round: number;
  /** The work grows with the size to this power. */
  readonly power: number;
}

const SQUARES: Neighbours = { odd: 1023, round: 1024, power: 3 };
/** GPT-2's vocabulary, and the multiple of 128 that it is often padded to. */
const VOCABULARIES: Neighbours = { odd: 50257, round: 50304, power: 1 };
const TOKENS = 32;

function oddOverRound(
  name: string,
  { odd, round, power }: Neighbours,
  workload: Workload,
  inputs: (random: RandomData, size: number) => HostArray[],
): Measurement {
  return async ({ samples }) => {
    const trials = [odd, round].map((size) => workload(inputs(new RandomData(), size)));
    const [oddTime, roundTime] = await medianTimes(trials, samples);
    const title = `${name}, n = ${rounded(odd)} over ${rounded(round)}`;
    const detail = `${rounded(oddTime)} ms / ${rounded(roundTime)} ms`;
    return [{ title, value: (oddTime / roundTime) * (round / odd) ** power, unit: 'x', detail, atMost: 1.3 }];
  };
}

const { workloads } = engine;

export const oddMatmul = oddOverRound(
  'matmul [n, n] x [n, n]',
  SQUARES,
  workloads['matmul-1024'],
  (random, n) => [random.uniform([n, n]), random.uniform([n, n])],
);

export const oddColumns = oddOverRound(
  `matmul [${TOKENS}, 64] x [64, n]`,
  VOCABULARIES,
  workloads['matmul-1024'],
  (random, n) => [random.uniform([TOKENS, 64]), random.uniform([64, n])],
);

export const oddSoftmax = oddOverRound(
  `softmax [${TOKENS}, n]`,
  VOCABULARIES,
  workloads.softmax,
  (random, n) => [random.uniform([TOKENS, n])],
);

export const oddCrossEntropy = oddOverRound(
  `cross-entropy and its gradient [${TOKENS}, n]`,
  VOCABULARIES,
  computing((logits, labels) => Object.values(gw.valueAndGrad((x) => lossOf(x, labels))(logits))),
  (random, n) => [random.uniform([TOKENS, n]), random.labels(TOKENS, n)],
);

export const oddLayerNorm = oddOverRound(
  `layer norm [${TOKENS}, n]`,
  VOCABULARIES,
  workloads['layer-norm'],
  (random, n) => [random.uniform([TOKENS, n]), random.uniform([n]), random.uniform([n])],
);

export const oddSum = oddOverRound(
  `row sums [${4 * TOKENS}, n]`,
  VOCABULARIES,
  computing((x) => x.sum(-1)),
  (random, n) => [random.uniform([4 * TOKENS, n])],
);
