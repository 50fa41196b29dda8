import { op } from '../core/op.js';
import { roundedOnce, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { indicesUpTo, sizeOf } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { mul } from './arithmetic.js';
import { matMul } from './products.js';
import { sum } from './reductions.js';
import { sliceAlong } from './regions.js';
import { broadcastTo, reshape, transpose } from './shapes.js';

/** A tensor with a label for each axis. The axes of an ellipsis have digits, counted from its end. */
interface Labelled {
  readonly tensor: Tensor;
  readonly labels: readonly string[];
}

const TERM = /^([a-z]*)(\.\.\.)?([a-z]*)$/i;

function labelsOf(term: string, ellipsisRank: (named: number) => number): string[] {
  const [, before, ellipsis, after] = TERM.exec(term) ?? [];
  if (before === undefined) throw invalid(`${show(term)} must be letters, with at most one "..."`);
  const digits = ellipsis
    ? indicesUpTo(Math.max(ellipsisRank(before.length + after.length), 0)).reverse()
    : [];
  return [...before, ...digits.map(String), ...after];
}

function parse(equation: string, tensors: readonly Tensor[]): { operands: Labelled[]; output: string[] } {
  const [left, right, ...surplus] =
    typeof equation === 'string' ? equation.replace(/\s/g, '').split('->') : [];
  if (left === undefined || surplus.length > 0)
    throw invalid(`${show(equation)} is not an equation such as "ij,jk->ik"`);
  const terms = left.split(',');
  if (terms.length !== tensors.length)
    throw invalid(`${show(equation)} takes ${terms.length} tensors, not ${tensors.length}`);
  const operands = tensors.map((tensor, i) => {
    const labels = labelsOf(terms[i], (named) => tensor.rank - named);
    if (labels.length !== tensor.rank)
      throw invalid(`${show(terms[i])} does not fit shape ${show(tensor.shape)}`);
    return { tensor, labels };
  });
  const all = operands.flatMap(({ labels }) => labels);
  const singles = all.filter((label) => /\D/.test(label) && all.indexOf(label) === all.lastIndexOf(label));
  const output = labelsOf(
    right ?? `...${singles.sort().join('')}`,
    () => new Set(all.filter((label) => /\d/.test(label))).size,
  );
  const bad = output.find((label, i) => !all.includes(label) || output.indexOf(label) !== i);
  if (bad) throw invalid(`the output of ${show(equation)} has ${show(bad)} twice, or no input has it`);
  return { operands, output };
}

function sizesOf(operands: readonly Labelled[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const { tensor, labels } of operands) {
    labels.forEach((label, axis) => {
      const [size, known = size] = [tensor.shape[axis], sizes.get(label)];
      const broadcasts = /\d/.test(label) && (size === 1 || known === 1);
      if (size !== known && !broadcasts)
        throw invalid(`${show(/\d/.test(label) ? '...' : label)} has the sizes ${known} and ${size}`);
      sizes.set(label, size === 1 ? known : size);
    });
  }
  return sizes;
}

const arranged = ({ tensor, labels }: Labelled, order: readonly string[]): Tensor =>
  transpose(
    tensor,
    order.map((label) => labels.indexOf(label)),
  );

/** Takes the diagonal of each repeated label, and sums over the labels that are not `needed`. */
function simplified({ tensor, labels }: Labelled, needed: readonly string[]): Labelled {
  const first = labels.findIndex((label, axis) => labels.includes(label, axis + 1));
  if (first < 0) {
    const axes = indicesUpTo(labels.length).filter((axis) => !needed.includes(labels[axis]));
    return { tensor: sum(tensor, axes), labels: labels.filter((label) => needed.includes(label)) };
  }
  const [second, side] = [labels.lastIndexOf(labels[first]), tensor.shape[first]];
  const others = indicesUpTo(labels.length).filter((axis) => axis !== first && axis !== second);
  const squares = reshape(transpose(tensor, [first, second, ...others]), [
    side ** 2,
    ...others.map((axis) => tensor.shape[axis]),
  ]);
  const diagonal = {
    tensor: sliceAlong(squares, 0, 0, side, side + 1),
    labels: [first, ...others].map((axis) => labels[axis]),
  };
  return simplified(diagonal, needed);
}

function contracted(
  a: Labelled,
  b: Labelled,
  needed: readonly string[],
  sizes: ReadonlyMap<string, number>,
): Labelled {
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const [batch, depth] = [true, false].map((isKept) =>
    shared.filter((label) => needed.includes(label) === isKept),
  );
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  const shapeOf = (labels: readonly string[]): number[] => labels.map((label) => sizes.get(label)!);
  const grouped = (x: Labelled, ...groups: string[][]): Tensor =>
    reshape(
      arranged(x, groups.flat()),
      groups.map((group) => sizeOf(shapeOf(group))),
    );
  const product = (depth.length > 0 ? matMul : mul)(
    grouped(a, batch, rows, depth),
    grouped(b, batch, depth, columns),
  );
  const labels = [...batch, ...rows, ...columns];
  return { tensor: reshape(product, shapeOf(labels)), labels };
}

function evaluate(equation: string, tensors: readonly Tensor[]): Tensor {
  const parsed = parse(equation, tensors);
  const sizes = sizesOf(parsed.operands);
  const operands = parsed.operands.map(({ tensor, labels }) => ({
    tensor: broadcastTo(
      tensor,
      labels.map((label) => sizes.get(label)!),
    ),
    labels,
  }));
  const neededBy = (others: readonly Labelled[]): string[] => [
    ...parsed.output,
    ...others.flatMap(({ labels }) => labels),
  ];
  const result = operands
    .map((operand, i) => simplified(operand, neededBy(operands.toSpliced(i, 1))))
    .reduce((product, next, i) => contracted(product, next, neededBy(operands.slice(i + 1)), sizes));
  return arranged(result, parsed.output);
}

/** Sums of products in Einstein's notation, such as `"bij,bjk->bik"`. Tensors are contracted from left to right. */
export const einsum = op('einsum', (equation: string, ...tensors: TensorLike[]): Tensor =>
  roundedOnce(tensors, (...operands) => evaluate(equation, operands), 'int32'),
);
