// Leaves the batch size open. JavaScript sees sizes as plain numbers, so a trace cannot tell which of its constants came
// from the batch size. The function is therefore traced at several sizes. The traces may differ only in constants, and
// each constant that differs must be `a + b * n + c * n ** 2` of the size `n`.

import { fromHalf, toHalf } from '../../../core/halves.js';
import { isComplex, isHalf, isWide, type DeviceArray, type DType } from '../../../protocol/dtype.js';
import { GradwireError } from '../../../protocol/status.js';
import type { Block, Literal, Operation, Value } from './block.js';

/** Three sizes determine a quadratic. They avoid 1, for which ops take short cuts, and are both odd and even. */
export const FITTED_SIZES = [3, 4, 7] as const;

/** The quadratics are checked at the first of these sizes at which no tensor is too large. */
export const TESTED_SIZES = [1031, 130, 17] as const;

export const dependsOnBatch = (problem: string): GradwireError =>
  new GradwireError(
    'UNIMPLEMENTED',
    `the batch size cannot be left open: ${problem}. Give a size in place of -1`,
  );

const nameOf = (op: Operation | undefined): string => op?.label || 'the function';

/** The whole coefficients, from the constant up, of the quadratic that has these values at these sizes. */
function quadraticThrough(
  sizes: readonly number[],
  values: readonly number[],
  dtype: DType,
): number[] | undefined {
  const slope = (i: number): number => (values[i + 1] - values[i]) / (sizes[i + 1] - sizes[i]);
  const square = (slope(1) - slope(0)) / (sizes[2] - sizes[0]);
  const linear = slope(0) - square * (sizes[0] + sizes[1]);
  const terms = [values[0] - (linear + square * sizes[0]) * sizes[0], linear, square];
  const holds = (size: number, i: number): boolean => {
    const value = terms[0] + (linear + square * size) * size;
    return (
      values[i] === value ||
      values[i] === (isHalf(dtype) ? fromHalf(dtype, toHalf(dtype, value)) : Math.fround(value))
    );
  };
  return terms.every((term) => (term | 0) === term) && sizes.every(holds) ? terms : undefined;
}

/** The elements of a constant. One with an imaginary part is NaN, which no quadratic fits. */
function numbersIn({ type, data }: Literal): number[] {
  const [dtype, stored] = [type as DType, Array.from<number | bigint, number>(data as DeviceArray, Number)];
  if (isComplex(dtype)) return stored.flatMap((part, i) => (i % 2 ? [] : stored[i + 1] === 0 ? part : NaN));
  return isHalf(dtype) ? stored.map((bits) => fromHalf(dtype, bits)) : stored;
}

const sameData = (a: Literal['data'], b: Literal['data']): boolean =>
  a === b || (a as readonly unknown[]).every((value, i) => Object.is(value, b[i]));

/** Numbers the values and ops of a trace in order, so that two traces can be compared. */
type Ids = Map<Value | Operation, number>;

function describe(op: Operation, ids: Ids): string {
  const sources = [...op.inputs, ...(op.after ?? [])].map((source) => ids.get(source));
  for (const own of [op, ...op.outputs]) ids.set(own, ids.size);
  return JSON.stringify([op.name, op.attrs, sources, op.literal?.shape]);
}

/** Gives the constants of the first block that grow with the batch, each with the coefficients of its elements. */
export function fitConstants(roots: readonly Block[], sizes: readonly number[]): Map<Operation, number[][]> {
  const fitted = new Map<Operation, number[][]>();
  const ids = roots.map((): Ids => new Map());
  const differ = (texts: readonly unknown[]): boolean => texts.some((text) => text !== texts[0]);

  function compare(blocks: readonly Block[]): void {
    blocks.forEach(({ parameters }, i) => parameters.forEach((value) => ids[i].set(value, ids[i].size)));
    const length = Math.max(...blocks.map(({ operations }) => operations.length));
    for (let at = 0; at < length; at++) {
      const ops = blocks.map(({ operations }) => operations[at] as Operation | undefined);
      if (differ(ops.map((op, i) => op && describe(op, ids[i]))))
        throw dependsOnBatch(`${nameOf(ops[0])} does other work at another size`);
      const [first, ...others] = ops as Operation[];
      for (const role in first.blocks) compare(ops.map((op) => op!.blocks![role]));
      if (!first.literal || others.every(({ literal }) => sameData(literal!.data, first.literal!.data)))
        continue;
      const columns = ops.map((op) => numbersIn(op!.literal!));
      const terms = columns[0].map((_, i) =>
        quadraticThrough(
          sizes,
          columns.map((column) => column[i]),
          first.literal!.type as DType,
        ),
      );
      if (terms.includes(undefined))
        throw dependsOnBatch(
          `${nameOf(first)} takes a number that is no sum of whole multiples of the size and its square`,
        );
      fitted.set(first, terms as number[][]);
    }
    if (differ(blocks.map(({ results }, i) => results.map((value) => ids[i].get(value)).join())))
      throw dependsOnBatch('the function gives other results at another size');
  }

  compare(roots);
  return fitted;
}

/** Changes the block to compute those constants from the first size of the parameter `batched`. */
export function openBatch(root: Block, batched: Value, fitted: ReadonlyMap<Operation, number[][]>): void {
  const rest = root.operations.splice(0);
  root.label = 'batch';
  const size = root.op('StridedSlice', [root.op('Shape', [batched]), [0], [1], [1]], { shrink_axis_mask: 1 });

  function rebuild(block: Block, operations: readonly Operation[]): void {
    for (const op of operations) {
      for (const inner of Object.values(op.blocks ?? {})) rebuild(inner, inner.operations.splice(0));
      const terms = fitted.get(op);
      if (terms) {
        const { type, shape } = op.literal!;
        block.label = op.label;
        const whole = isWide(type as DType) ? 'int64' : 'int32';
        const coefficient = (power: number): Value =>
          block.ints(
            terms.map((own) => own[power]),
            shape,
            whole,
          );
        const step = (sum: Value, power: number): Value =>
          block.op('AddV2', [block.op('Mul', [sum, block.cast(size, whole)]), coefficient(power)]);
        const value = step(terms.some((own) => own[2] !== 0) ? step(coefficient(2), 1) : coefficient(1), 0);
        // The Const is changed in place, since other ops hold its output.
        Object.assign(op, {
          name: 'Identity',
          inputs: [block.cast(value, type)],
          attrs: { T: { type } },
          literal: undefined,
        });
      }
      block.operations.push(op);
    }
  }

  rebuild(root, rest);
  root.prune();
}
