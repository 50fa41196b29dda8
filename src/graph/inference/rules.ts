// Shape rules for the ops whose unknown sizes meet constraints, and for those of which stand-ins would say too much.

import { axisOf, integerOf, integersOf, listOf, shapeOf } from '../../protocol/arguments.js';
import { sizeOf, type Shape } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import type { Attributes } from '../attributes.js';
import { words } from '../ops/signatures.js';
import {
  broadcast,
  knownSizes,
  merge,
  shapesAgree,
  showShape,
  sizesAgree,
  UNKNOWN,
  type PartialShape,
} from '../partial-shape.js';
import { rankOnly } from './stand-ins.js';

/** Gives the shape of each result, from those of the op's tensors. */
type Rule = (
  shapes: readonly PartialShape[],
  args: Attributes,
  byStandIns: () => PartialShape[],
) => PartialShape[];

const elementwise: Rule = (shapes) => [shapes.reduce(broadcast)];

const likeFirst: Rule = ([x]) => [x];

const reduction: Rule = ([x], { axis, keepDims }, byStandIns) =>
  x || axis != null || keepDims ? byStandIns() : byStandIns().map(() => []);

export function matMulShape(
  [a, b]: readonly PartialShape[],
  { transposeA, transposeB }: Attributes,
): PartialShape {
  const both = `${showShape(a)} x ${showShape(b)}`;
  if ([a, b].some((shape) => shape && shape.length < 2))
    throw invalid(`both must have rank 2 or more: ${both}`);
  if (!a || !b) return null;
  const [rows, depth] = transposeA ? a.slice(-2).reverse() : a.slice(-2);
  const [otherDepth, columns] = transposeB ? b.slice(-2).reverse() : b.slice(-2);
  if (!sizesAgree(depth, otherDepth)) throw invalid(`inner sizes differ: ${both}`);
  return [...broadcast(a.slice(0, -2), b.slice(0, -2))!, rows, columns];
}

const reshape: Rule = ([x], args) => {
  const shape = integersOf('the shape', args.shape as Shape, UNKNOWN);
  const [has, wants] = [sizeOf(knownSizes(x ?? [])), sizeOf(shape)];
  if (!shape.includes(UNKNOWN) && wants !== 0 && wants % has !== 0)
    throw invalid(`no tensor of shape ${showShape(x)} fills ${show(shape)}`);
  return [shape];
};

const concat: Rule = (parts, args) => {
  const first = parts.find(Boolean);
  if (!first) return [null];
  const axis = axisOf((args.axis as number) ?? 0, first.length);
  const across = (part: PartialShape): PartialShape =>
    part && part.map((size, i) => (i === axis ? UNKNOWN : size));
  const shape = parts.reduce((known, part) => {
    if (shapesAgree(known, across(part))) return merge(known, across(part));
    throw invalid(`shapes ${showShape(known)} and ${showShape(part)} may differ only along axis ${axis}`);
  }, null)!;
  const lengths = parts.map((part) => part?.[axis] ?? UNKNOWN);
  return [
    lengths.includes(UNKNOWN)
      ? shape
      : shape.with(
          axis,
          lengths.reduce((a, b) => a + b),
        ),
  ];
};

const stack: Rule = (parts, { axis }) => {
  const shape = parts.reduce(merge);
  return [shape && shape.toSpliced(axisOf((axis as number) ?? 0, shape.length + 1), 0, parts.length)];
};

const split: Rule = ([x], { numOrSizeSplits: given, axis }, byStandIns) => {
  const sizes =
    typeof given === 'number'
      ? new Array<number>(integerOf('the number of parts', given, 1)).fill(UNKNOWN)
      : integersOf('the sizes', given as Shape, UNKNOWN);
  if (!x) return sizes.map(() => null);
  const along = axisOf((axis as number) ?? 0, x.length);
  return x[along] === UNKNOWN ? sizes.map((size) => x.with(along, size)) : byStandIns();
};

const unstack: Rule = ([x], { axis }) => {
  const along = x ? axisOf((axis as number) ?? 0, x.length) : 0;
  if (x && x[along] !== UNKNOWN) return new Array<Shape>(x[along]).fill(x.toSpliced(along, 1));
  throw invalid(`the number of results is unknown for shape ${showShape(x)}. Give it with setShape`);
};

/** Without an axis, an unknown size may or may not be 1. */
const squeeze: Rule = (_, { axis }, byStandIns) =>
  axis == null || (Array.isArray(axis) && listOf('the axes', axis).length === 0) ? [null] : byStandIns();

/** Whatever the channels of the input, the filter says how many there will be. */
const convolution: Rule = ([, filter], { dataFormat }, byStandIns) => {
  const [shape] = byStandIns();
  if (!shape || !filter) return [shape];
  return [shape.with(String(dataFormat).startsWith('NC') ? 1 - filter.length : -1, filter.at(-1)!)];
};

const FAMILIES: readonly (readonly [string, Rule])[] = [
  [
    `add sub mul div divNoNan floorDiv mod pow maximum minimum atan2 squaredDifference clipByValue sqrtGrad reluGrad
    prelu equal notEqual less lessEqual greater greaterEqual logicalAnd logicalOr logicalXor where batchNorm`,
    elementwise,
  ],
  ['identity dropout layerNorm rmsNorm biasAdd sliceUpdate tensorScatterAdd tensorScatterUpdate', likeFirst],
  ['sum prod mean max min all any logSumExp moments norm euclideanNorm', reduction],
  ['conv1d conv2d conv3d', convolution],
  ['matMul', (shapes, args) => [matMulShape(shapes, args)]],
  ['reshape', reshape],
  ['flatten', ([x], _, byStandIns) => (x ? byStandIns() : [[UNKNOWN]])],
  ['broadcastTo scatterND', (_, { shape }) => [shapeOf(shape as Shape)]],
  ['conv2dTranspose conv3dTranspose', (_, { outputShape }) => [shapeOf(outputShape as Shape)]],
  ['concat', concat],
  ['stack', stack],
  ['addN', (parts) => [parts.reduce(merge)]],
  ['identityN', (parts) => [...parts]],
  ['split', split],
  ['unstack', unstack],
  ['squeeze', squeeze],
  // It clamps its bounds, so a size that stays the same for large inputs may shrink for small ones.
  ['stridedSlice', (_, __, byStandIns) => byStandIns().map(rankOnly)],
];

export const SHAPE_RULES: ReadonlyMap<string, Rule> = new Map(
  FAMILIES.flatMap(([ops, rule]) => words(ops).map((op) => [op, rule] as const)),
);
