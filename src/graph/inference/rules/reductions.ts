// The ops that fold axes away, and the losses.

import { Reduction } from '../../../ops/loss-reduction.js';
import { axesOf, type Axes } from '../../../protocol/arguments.js';
import type { Shape } from '../../../protocol/shape.js';
import { UNKNOWN } from '../../partial-shape.js';
import { matchAll, type Operand } from '../operand.js';
import { byPrimitive, type Rule, type Rules } from './rule.js';

interface Folding {
  readonly axis?: Axes;
  readonly keepDims?: boolean;
}

function folded(x: Operand, { axis, keepDims }: Folding): Shape {
  const axes = axesOf(axis, x.shape().length);
  return byPrimitive('Sum', x, { axes })[0].filter((_, each) => keepDims || !axes.includes(each));
}

const bestIndex: Rule<Folding> = ([x], { axis = 0 }) => [folded(x, { axis })];

const biasAddGrad: Rule<{ dataFormat?: string }> = ([dy], { dataFormat }) => [
  [dy.shape(2).at(dataFormat === 'NCHW' ? 1 : -1)!],
];

const topk: Rule<{ k?: number }> = ([x], { k = 1 }) => {
  x.shape(1);
  x.suggest(-1, k);
  return byPrimitive('ArgSort', x, { count: k, descending: true });
};

const multinomial: Rule<{ numSamples: number }> = ([logits], { numSamples }) => [
  logits.shape(1, 2).with(-1, numSamples),
];

const sparseCrossEntropy: Rule = ([labels, logits]) => {
  const shape = labels.match(logits.shape(1).slice(0, -1));
  logits.match([...shape, UNKNOWN]);
  return [shape];
};

/** `unreduced` gives the shape of the losses before they are weighted. The weights must broadcast to that. */
const loss =
  (unreduced: (x: Operand, args: Folding) => Shape): Rule<Folding & { reduction?: Reduction }> =>
  (operands, args) => {
    const compared = operands.filter(({ name }) => name !== 'weights');
    const weights = operands[compared.length]?.known ?? [];
    const rank = matchAll(compared).length;
    const shape = unreduced(compared[0], args);
    const foldedAway = new Array<number>(rank - shape.length).fill(UNKNOWN);
    for (const operand of compared) operand.suggestLast([...weights, ...foldedAway]);
    return [args.reduction === Reduction.NONE ? shape : []];
  };

export const reductionRules: Rules = {
  'sum prod mean max min all any logSumExp moments norm euclideanNorm': ([x], args) => [folded(x, args)],
  'argMax argMin': bestIndex,
  biasAddGrad,
  topk,
  multinomial,
  sparseSoftmaxCrossEntropyWithLogits: sparseCrossEntropy,
  softmaxCrossEntropyWithLogits: (operands) => [matchAll(operands).slice(0, -1)],
  [`losses.computeWeightedLoss losses.absoluteDifference losses.meanSquaredError losses.hingeLoss losses.huberLoss
    losses.logLoss losses.sigmoidCrossEntropy`]: loss((x) => x.shape()),
  'losses.cosineDistance': loss((x, { axis }) => folded(x, { axis, keepDims: true })),
  'losses.softmaxCrossEntropy': loss((x) => folded(x, { axis: -1 })),
};
