// Products of matrices, einsum and attention.

import { isInteger } from '../../../protocol/dtype.js';
import { indicesUpTo, type Shape } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
import { broadcast, showShape, sizesAgree, UNKNOWN, type PartialShape } from '../../partial-shape.js';
import { equate, type Operand } from '../operand.js';
import type { Rule, Rules } from './rule.js';

interface Transposing {
  readonly transposeA?: boolean;
  readonly transposeB?: boolean;
}

export function matMulShape(
  [a, b]: readonly PartialShape[],
  { transposeA, transposeB }: Transposing,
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

const matMul: Rule<Transposing> = ([a, b], args) => {
  const shape = matMulShape([a.known, b.known], args);
  for (const operand of [a, b]) operand.shape(2);
  equate([a, args.transposeA ? -2 : -1], [b, args.transposeB ? -1 : -2]);
  return [shape];
};

const dot: Rule = ([a, b]) => {
  const shape = [...a.shape(1, 2).slice(0, -1), ...b.shape(1, 2).slice(1)];
  equate([a, -1], [b, 0]);
  return [shape];
};

/** Each letter stands for one size, and the axes under `...` broadcast. The op reports an equation that is malformed. */
const einsum: Rule<{ equation: string }> = (operands, { equation }) => {
  const [left, right] = String(equation).replace(/\s/g, '').split('->');
  const terms = left.split(',');
  if (terms.length !== operands.length) return [null];
  const axesByLetter = new Map<string, [Operand, number][]>();
  const batches = operands.map((operand, i): Shape => {
    const [before, after] = terms[i].split('...');
    const letters = [...before, ...(after ?? '')];
    const shape = after === undefined ? operand.ofRank(letters.length) : operand.shape(letters.length);
    letters.forEach((letter, at) => {
      const axis = at < before.length ? at : at - letters.length;
      axesByLetter.set(letter, [...(axesByLetter.get(letter) ?? []), [operand, axis]]);
    });
    return shape.slice(before.length, before.length + shape.length - letters.length);
  });
  const batch = batches.reduce((a, b) => broadcast(a, b)!);
  const sizes = new Map([...axesByLetter].map(([letter, axes]) => [letter, equate(...axes)]));
  const usedOnce = [...axesByLetter].filter(([, axes]) => axes.length === 1).map(([letter]) => letter);
  const output = (right ?? `...${usedOnce.sort().join('')}`).replace('...', '.');
  return [[...output].flatMap((letter) => (letter === '.' ? batch : (sizes.get(letter) ?? UNKNOWN)))];
};

/** Each of q, k and v is [batch, heads, length, depth]. */
const attention: Rule<{ keyLength?: unknown }> = ([q, k, v, ...extras], { keyLength }) => {
  for (const operand of [q, k, v]) operand.ofRank(4);
  const batch = equate([q, 0], [k, 0], [v, 0]);
  const keyHeads = equate([k, 1], [v, 1]);
  equate([k, 2], [v, 2]);
  equate([q, 3], [k, 3]);

  // The example must be large enough for the mask, which broadcasts to [batch, heads, queries, keys], and for the lengths.
  const [mask, lengths] = ['mask', 'keyLength'].map((name) => extras.find((each) => each.name === name));
  let masked = mask?.known ?? [];
  // A tokenizer's mask holds integers, and is [batch, keys].
  const fitsQueries = masked[0] !== batch && sizesAgree(masked[0], q.size(2));
  if (masked.length === 2 && isInteger(mask!.dtype) && !fitsQueries) masked = [masked[0], 1, 1, masked[1]];
  const wanted = indicesUpTo(4).map((axis) => masked.at(axis - 4) ?? 1);
  const [batches, heads, queries, keys] = wanted.map((size) => (size === 1 ? UNKNOWN : size));
  const fewestKeys = typeof keyLength === 'number' ? keyLength : 1;
  for (const operand of [q, k, v])
    operand.suggest(0, batches === UNKNOWN ? (lengths?.known?.[0] ?? 1) : batches);
  q.suggestLast([heads === UNKNOWN ? keyHeads : heads, queries, UNKNOWN]);
  for (const operand of [k, v]) operand.suggest(2, keys === UNKNOWN ? fewestKeys : keys);
  return [q.shape().with(3, v.size(3))];
};

export const productRules: Rules = {
  matMul,
  dot,
  outerProduct: ([a, b]) => [[...a.ofRank(1), ...b.ofRank(1)]],
  einsum,
  attention,
};
