// The ops that read, write or count at indices.

import { axisOf, integerOf, shapeOf } from '../../../protocol/arguments.js';
import type { Shape } from '../../../protocol/shape.js';
import { UNKNOWN } from '../../partial-shape.js';
import { equateFirst, matchAll, type Operand } from '../operand.js';
import { times, type Rule, type Rules } from './rule.js';

const gather: Rule<{ axis?: number; batchDims?: number }> = ([x, indices], args) => {
  const axis = axisOf(args.axis ?? 0, x.shape().length);
  const batchDims = integerOf('batchDims', args.batchDims ?? 0);
  const { length: rank } = indices.shape(Math.abs(batchDims));
  const batchRank = batchDims < 0 ? batchDims + rank : batchDims;
  equateFirst(batchRank, x, indices);
  // An empty axis takes only an empty list of indices.
  if (x.size(axis) === 0) for (const operand of [x, indices]) operand.suggestEmpty();
  return [x.shape().toSpliced(axis, 1, ...indices.shape().slice(batchRank))];
};

const gatherND: Rule = ([x, indices]) => {
  const places = indices.shape(1);
  const depth = indices.size(-1);
  const shape = x.shape(Math.max(depth, 0));
  indices.suggest(-1, shape.includes(0) ? 0 : shape.length);
  indices.suggestEmpty();
  return [depth === UNKNOWN ? null : [...places.slice(0, -1), ...shape.slice(depth)]];
};

/** Gives the shape of the tensor that is written to, with what the updates add to `target`. */
function scattered(target: Shape, indices: Operand, updates: Operand): Shape {
  const { length: rank } = indices.shape(1);
  // Indices of rank 1 each name a row. Otherwise their last axis holds the coordinates.
  const listRank = Math.max(rank - 1, 1);
  const depth = listRank + target.length - updates.shape(listRank, listRank + target.length).length;
  equateFirst(listRank, indices, updates);
  const list = indices.shape().slice(0, listRank);
  if (rank > 1) indices.match([...list, depth]);
  return [...target.slice(0, depth), ...updates.match([...list, ...target.slice(depth)]).slice(listRank)];
}

const segmentSum: Rule<{ numSegments: number }> = ([x, ids], { numSegments }) => {
  const { length: rank } = ids.shape(0, x.shape().length);
  equateFirst(rank, x, ids);
  return [[numSegments, ...x.shape().slice(rank)]];
};

/** Empty weights count as none. Any others have the shape of `x`. */
const bincount: Rule<{ size: number }> = ([x, weights], { size }) => {
  if (weights && times(...weights.shape()) > 0) matchAll([x, weights]);
  else weights?.suggestEmpty();
  return [[size]];
};

const confusionMatrix: Rule<{ numClasses: number }> = (operands, { numClasses }) => {
  const count = Math.max(0, ...operands.map((operand) => times(...operand.shape())));
  for (const operand of operands) operand.suggestCount(count);
  return [[numClasses, numClasses]];
};

const searchSorted: Rule = ([sequence, values]) => {
  const { length: rank } = sequence.shape(1);
  if (rank > 1) equateFirst(values.ofRank(rank).length - 1, sequence, values);
  return [values.known];
};

export const indexingRules: Rules = {
  gather,
  gatherND,
  scatterND: ([indices, updates], { shape }) => [scattered(shapeOf(shape), indices, updates)],
  'tensorScatterAdd tensorScatterUpdate': ([x, indices, updates]) => [
    x.match(scattered(x.shape(), indices, updates)),
  ],
  unsortedSegmentSum: segmentSum,
  bincount,
  oneHot: ([indices], { depth }) => [[...indices.shape(), depth]],
  confusionMatrix,
  searchSorted,
};
