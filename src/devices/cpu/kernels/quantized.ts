// The kernels that only quantised values need. Any other product unpacks them a tile at a time.

import { GROUP_SIZE } from '../../../protocol/quantization.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { isContiguous } from '../../layout.js';
import { Packing, PREPARED_GROUP_BYTES } from '../assembly/codes.js';
import { Address, type Lowered } from '../job.js';
import { withEpilogue } from './elementwise.js';

const NS_PER_GROUP = { unpacked: 8, prepared: 25, multiplied: 2.5 };

export function dequantize({ inputs: [x], outputs: [y] }: PrimitiveKernel<'Dequantize'>): Lowered {
  const units = sizeOf(x.shape) / GROUP_SIZE;
  const args = [y.storage, x.storage, Packing[x.quantization!]];
  return { jobs: [{ kernel: 'dequantize', units, work: units * NS_PER_GROUP.unpacked, args }] };
}

const FEW_ROWS = 8;

/** Up to this size a product is quick either way, so its inputs keep every digit. */
const SMALL_WEIGHT = 2 ** 16;

export function isRowsByBlocks({ inputs: [a, b], attrs }: PrimitiveKernel<'MatMul'>): boolean {
  const isLargeWeight =
    b.quantization !== undefined && b.shape.length === 2 && sizeOf(b.shape) > SMALL_WEIGHT;
  const areRows =
    isLargeWeight && attrs.transposeB && !attrs.transposeA && a.dtype === 'float32' && isContiguous(a);
  return areRows && sizeOf(a.shape) <= FEW_ROWS * b.shape[1];
}

export function rowsByBlocks({ inputs: [a, b], epilogue }: PrimitiveKernel<'MatMul'>): Lowered {
  const [columns, depth] = b.shape;
  const [rows, groups, packing] = [sizeOf(a.shape) / depth, depth / GROUP_SIZE, Packing[b.quantization!]];
  const prepared = new Storage(rows * groups * PREPARED_GROUP_BYTES);
  return withEpilogue(epilogue!, (result) => ({
    jobs: [
      {
        kernel: 'prepareInputs',
        units: rows * groups,
        work: rows * groups * NS_PER_GROUP.prepared,
        args: [prepared, new Address(a.storage, a.dtype, a.offset), packing],
      },
      {
        kernel: 'multiplyBlocks',
        units: columns,
        work: rows * groups * columns * NS_PER_GROUP.multiplied,
        args: [prepared, b.storage, packing, result, rows, groups, columns],
      },
    ],
    scratch: [prepared],
  }));
}
