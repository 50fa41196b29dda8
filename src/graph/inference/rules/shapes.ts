// The ops that rearrange, repeat, join and split whole tensors.

import { axesOf, axisOf, integerOf, integersOf, shapeOf, type Axes } from '../../../protocol/arguments.js';
import { indicesUpTo, sizeOf, type Shape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { knownSizes, merge, shapesAgree, showShape, UNKNOWN } from '../../partial-shape.js';
import { matchAll } from '../operand.js';
import { byPrimitive, over, plus, times, type Rule, type Rules } from './rule.js';

const total = (sizes: Shape): number => sizes.reduce((a, b) => a + b, 0);

const greatestCommonDivisor = (a: number, b: number): number => (b ? greatestCommonDivisor(b, a % b) : a);

const reshape: Rule<{ shape: Shape }> = ([x], args) => {
  const shape = integersOf('the shape', args.shape, UNKNOWN);
  const [has, wants] = [x.known ?? [], shape].map((each) => sizeOf(knownSizes(each)));
  const isOpen = shape.includes(UNKNOWN);
  if (!isOpen && wants !== 0 && wants % has !== 0)
    throw invalid(`no tensor of shape ${showShape(x.known)} fills ${show(shape)}`);
  x.suggestCount(isOpen ? (has * wants) / greatestCommonDivisor(has, wants) : wants);
  return [has === 0 ? shape.map((size) => Math.max(size, 0)) : shape];
};

const transpose: Rule<{ perm?: Shape }> = ([x], { perm }) => {
  const rank = (Array.isArray(perm) ? x.ofRank(perm.length) : x.shape()).length;
  return byPrimitive('Transpose', x, { order: perm ? axesOf(perm, rank) : indicesUpTo(rank).reverse() });
};

const moveAxis: Rule<{ from: number; to: number }> = ([x], { from, to }) => {
  const shape = x.shape(1);
  const [source, target] = [from, to].map((axis) => axisOf(axis, shape.length));
  return [shape.toSpliced(source, 1).toSpliced(target, 0, shape[source])];
};

/** It is also the rule of `expandDims`, which stacks one tensor. */
const stack: Rule<{ axis?: number }> = (parts, { axis = 0 }) => {
  const shape = matchAll(parts);
  return [shape.toSpliced(axisOf(axis, shape.length + 1), 0, parts.length)];
};

const squeeze: Rule<{ axis?: Axes }> = ([x], { axis = [] }) => {
  const axes = axesOf(axis, x.shape().length);
  // With no axis named, an unknown size may or may not be 1.
  return [axes.length === 0 ? null : x.shape().filter((_, each) => !axes.includes(each))];
};

const tile: Rule<{ reps: Shape }> = ([x], args) => {
  const reps = integersOf('reps', args.reps, 0);
  return [x.ofRank(reps.length).map((size, axis) => times(size, reps[axis]))];
};

const meshgrid: Rule<{ indexing?: string }> = (operands, { indexing }) => {
  if (operands.length === 1) return [operands[0].known];
  const sizes = operands.map((operand) => times(...operand.shape()));
  return [indexing === 'ij' ? sizes : sizes.reverse()];
};

const concat: Rule<{ axis?: number }> = (parts, args) => {
  const rank = (parts.find(({ known }) => known) ?? parts[0]).shape().length;
  const axis = axisOf(args.axis ?? 0, rank);
  const across = parts.reduce((common: Shape, part) => {
    const own = part.ofRank(rank).with(axis, UNKNOWN);
    if (shapesAgree(common, own)) return merge(common, own)!;
    throw invalid(
      `shapes ${showShape(common)} and ${showShape(part.known)} may differ only along axis ${axis}`,
    );
  }, new Array<number>(rank).fill(UNKNOWN));
  const lengths = parts.map((part) => part.match(across)[axis]);
  return [across.with(axis, lengths.includes(UNKNOWN) ? UNKNOWN : total(lengths))];
};

const split: Rule<{ numOrSizeSplits: number | Shape; axis?: number }> = ([x], args) => {
  const { numOrSizeSplits: given } = args;
  const axis = axisOf(args.axis ?? 0, x.shape().length);
  if (typeof given === 'number') {
    x.suggest(axis, integerOf('the number of parts', given, 1));
    return [x.shape().with(axis, over(x.size(axis), given))];
  }
  const sizes = integersOf('the sizes', given, UNKNOWN);
  const named = total(knownSizes(sizes));
  x.suggest(axis, named);
  const rest = plus(x.size(axis), -named);
  return byPrimitive('Split', x, { axis, sizes: sizes.map((size) => (size === UNKNOWN ? rest : size)) });
};

const unstack: Rule<{ axis?: number }> = ([{ known }], args) => {
  const axis = known ? axisOf(args.axis ?? 0, known.length) : 0;
  if (known && known[axis] !== UNKNOWN) return [known.toSpliced(axis, 1)];
  throw invalid(`the number of results is unknown for shape ${showShape(known)}. Give it with setShape`);
};

export const shapeRules: Rules = {
  reshape,
  flatten: ([x]) => [[times(...x.shape())]],
  broadcastTo: (_, { shape }) => [shapeOf(shape)],
  shape: ([x]) => [[x.shape().length]],
  diag: ([x]) => [[...x.shape(), ...x.shape()]],
  transpose,
  moveAxis,
  'stack expandDims': stack,
  squeeze,
  tile,
  meshgrid,
  concat,
  split,
  unstack,
};
