// Kernels that work on each row, or each line, alone.

import { isFloat, isNarrow } from '../../../protocol/dtype.js';
import { aroundAxis, sizeOf } from '../../../protocol/shape.js';
import { Storage, type Operand, type PrimitiveKernel } from '../../kernel.js';
import { BLOCK, Format, LONGEST_HALF_ROW, Scan } from '../assembly/codes.js';
import { floats, hasSimd, type KernelName, type Lowered, type Word } from '../job.js';

const NS_PER_ROW = 30;

function eachRow(kernel: KernelName, { dtype, shape }: Operand, args: readonly Word[]): Lowered {
  const length = shape.at(-1) ?? 1;
  const units = sizeOf(shape) / length;
  const scratch = isNarrow(dtype) && length > LONGEST_HALF_ROW ? [floats(units * 2 * (length + 4))] : [];
  const rows = [length, Format[dtype], scratch[0] ?? 0];
  return { jobs: [{ kernel, units, work: units * (NS_PER_ROW + length), args: [rows, ...args] }], scratch };
}

export function softmax({
  op,
  inputs: [x],
  outputs: [y],
}: PrimitiveKernel<'Softmax' | 'LogSoftmax'>): Lowered {
  return eachRow('softmax', x, [x.storage, y.storage, op === 'LogSoftmax']);
}

export function crossEntropy({
  inputs,
  outputs,
  attrs: { ignoreLabel },
}: PrimitiveKernel<'CrossEntropy'>): Lowered {
  const arrays = [...inputs, ...outputs].map(({ storage }) => storage);
  return eachRow('crossEntropy', inputs[0], [...arrays, ignoreLabel !== undefined, ignoreLabel ?? 0]);
}

export function normalize({
  inputs: [x, gain, offset],
  outputs,
  attrs,
}: PrimitiveKernel<'Normalize'>): Lowered {
  const arrays = [x.storage, gain.storage, offset?.storage ?? 0, ...outputs.map(({ storage }) => storage)];
  return eachRow('normalize', x, [...arrays, attrs.centered, attrs.epsilon]);
}

export function argSort({ inputs: [x], outputs: [output], attrs }: PrimitiveKernel<'ArgSort'>): Lowered {
  const [size, length] = [sizeOf(x.shape), x.shape.at(-1)!];
  const scratch = [new Storage(size * 8), new Storage(size * 8)];
  const args = [
    x.storage,
    output.storage,
    ...scratch,
    length,
    attrs.count,
    isFloat(x.dtype),
    attrs.descending,
  ];
  return {
    jobs: [{ kernel: 'argSort', units: size / length, work: 4 * size * Math.log2(attrs.count + 1), args }],
    scratch,
  };
}

export function scan({
  op,
  inputs: [a, b = a],
  outputs: [y],
  attrs,
}: PrimitiveKernel<keyof typeof Scan>): Lowered {
  const { outer, length, inner } = aroundAxis(y.shape, attrs.axis);
  const [kernel, kind] = hasSimd(y.dtype)
    ? (['scan', isFloat(y.dtype)] as const)
    : (['scanEach', Format[y.dtype]] as const);
  const args = [a.storage, b.storage, y.storage, length, inner, Scan[op], kind, attrs.reverse];
  return {
    jobs: [{ kernel, units: outer * Math.ceil(inner / BLOCK), work: 2 * sizeOf(y.shape), args }],
  };
}
