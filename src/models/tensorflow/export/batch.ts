// Makes a block that takes any batch size from the blocks that were traced at a few. They may differ only in
// constants, and each of those must be the same polynomial of the size at all of them.

import { GradwireError } from '../../../protocol/status.js';
import type { Block, Literal, Operation, Value } from './block.js';

/** Three sizes fix a quadratic. Ops leave out steps for an axis of size 1, so these are well above it, odd and even. */
export const FITTED_SIZES = [3, 4, 7] as const;

/** The first of these at which no tensor is too large puts the fit to the test. */
export const TESTED_SIZES = [1031, 130, 17] as const;

export const dependsOnBatch = (problem: string): GradwireError =>
  new GradwireError(
    'UNIMPLEMENTED',
    `the batch size cannot be left open: ${problem}. Give a size in place of -1`,
  );

const nameOf = (op: Operation | undefined): string => op?.label || 'the function';

/** The whole coefficients, from the constant up, of the quadratic that has these values at these sizes. */
function quadraticThrough(sizes: readonly number[], values: readonly number[]): number[] | undefined {
  const slope = (i: number): number => (values[i + 1] - values[i]) / (sizes[i + 1] - sizes[i]);
  const square = (slope(1) - slope(0)) / (sizes[2] - sizes[0]);
  const linear = slope(0) - square * (sizes[0] + sizes[1]);
  const terms = [values[0] - (linear + square * sizes[0]) * sizes[0], linear, square];
  const holds = (size: number, i: number): boolean => {
    const value = terms[0] + (linear + square * size) * size;
    return values[i] === value || values[i] === Math.fround(value);
  };
  return terms.every((term) => (term | 0) === term) && sizes.every(holds) ? terms : undefined;
}

const sameData = (a: Literal['data'], b: Literal['data']): boolean =>
  a === b || (a as readonly unknown[]).every((value, i) => Object.is(value, b[i]));

/** Says where each value and op of a block, and of the blocks in it, comes from. */
type Places = Map<Value | Operation, number>;

function describe(op: Operation, places: Places): string {
  const sources = [...op.inputs, ...(op.after ?? [])].map((source) => places.get(source));
  for (const own of [op, ...op.outputs]) places.set(own, places.size);
  return JSON.stringify([op.name, op.attrs, sources, op.literal?.shape]);
}

/** Gives the constants of the first block that grow with the batch, each with the coefficients of its elements. */
export function fitConstants(roots: readonly Block[], sizes: readonly number[]): Map<Operation, number[][]> {
  const fitted = new Map<Operation, number[][]>();
  const places = roots.map((): Places => new Map());
  const differ = (texts: readonly unknown[]): boolean => texts.some((text) => text !== texts[0]);

  function compare(blocks: readonly Block[]): void {
    blocks.forEach(({ parameters }, i) =>
      parameters.forEach((value) => places[i].set(value, places[i].size)),
    );
    const length = Math.max(...blocks.map(({ operations }) => operations.length));
    for (let at = 0; at < length; at++) {
      const ops = blocks.map(({ operations }) => operations[at] as Operation | undefined);
      if (differ(ops.map((op, i) => op && describe(op, places[i]))))
        throw dependsOnBatch(`${nameOf(ops[0])} does other work at another size`);
      const [first, ...others] = ops as Operation[];
      for (const role in first.blocks) compare(ops.map((op) => op!.blocks![role]));
      if (!first.literal || others.every(({ literal }) => sameData(literal!.data, first.literal!.data)))
        continue;
      const columns = ops.map((op) => op!.literal!.data as ArrayLike<number>);
      const terms = Array.from(columns[0], (_, i) =>
        quadraticThrough(
          sizes,
          columns.map((column) => column[i]),
        ),
      );
      if (terms.includes(undefined))
        throw dependsOnBatch(
          `${nameOf(first)} takes a number that is no sum of whole multiples of the size and its square`,
        );
      fitted.set(first, terms as number[][]);
    }
    if (differ(blocks.map(({ results }, i) => results.map((value) => places[i].get(value)).join())))
      throw dependsOnBatch('the function gives other results at another size');
  }

  compare(roots);
  return fitted;
}

/** Has the block compute those constants from the first axis of one of its parameters. */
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
        const coefficient = (power: number): Value =>
          block.ints(
            terms.map((own) => own[power]),
            shape,
          );
        const step = (sum: Value, power: number): Value =>
          block.op('AddV2', [block.op('Mul', [sum, size]), coefficient(power)]);
        const value = step(terms.some((own) => own[2] !== 0) ? step(coefficient(2), 1) : coefficient(1), 0);
        // The op stays, since others hold its output.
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
