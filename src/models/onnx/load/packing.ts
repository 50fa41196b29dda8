// Moves the weights of `MatMulNBits` into the blocks that Gradwire's quantised products read. No value changes.

import { arrayOf, type Flattened } from '../../../core/values.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { Task } from '../../../io/task.js';
import { isFloat } from '../../../protocol/dtype.js';
import { GROUP_SIZE, QUANTIZATIONS, type Quantization } from '../../../protocol/quantization.js';
import { checkLimits, sizeOf } from '../../../protocol/shape.js';
import { OnnxNode } from './scope.js';

export interface Packing {
  /** The new weight. */
  readonly node: OnnxNode;
  /** The codes, the scales, and the zero points if there are any. */
  readonly sources: readonly OnnxNode[];
  readonly attrs: {
    readonly K: number;
    readonly N: number;
    readonly bits: number;
    readonly block_size: number;
  };
}

/** If the node's weights suit the kernels, it is changed to take one quantised weight in their place. */
export function planPacking(node: OnnxNode): Packing | undefined {
  if (node.op !== 'com.microsoft.MatMulNBits') return undefined;
  const attrs = { bits: 4, ...node.attrs } as Packing['attrs'];
  const [x, codes, scales, zeros, order, bias] = [0, 1, 2, 3, 4, 5].map((place) => node.inputAt(place));
  const sources = [codes, scales, ...(zeros ? [zeros] : [])].map((value) => value?.node);
  const fillsGroups = [attrs.K, attrs.block_size].every((size) => size > 0 && size % GROUP_SIZE === 0);
  if (
    order ||
    !fillsGroups ||
    ![4, 8].includes(attrs.bits) ||
    !sources.every((source): source is OnnxNode => source?.tensor !== undefined)
  )
    return undefined;
  const packed = new OnnxNode(sources[0].name, 'Weight', node.scope);
  node.setInputs([x, packed.output(), undefined, undefined, undefined, bias]);
  return { node: packed, sources, attrs };
}

/** ONNX has neighbouring codes in a byte, and a group of the kernels' has code i with code i + 16. */
function copyNibbles(to: Uint8Array, at: number, from: Uint8Array, start: number): void {
  for (let i = 0; i < 8; i++) {
    const low = from[start + i];
    const high = from[start + 8 + i];
    to[at + 2 * i] = (low & 15) | (high << 4);
    to[at + 2 * i + 1] = (low >> 4) | (high & 0xf0);
  }
}

export async function packed(
  { node, attrs }: Packing,
  [codes, scales, zeros]: readonly Flattened[],
  task: Task,
): Promise<Flattened> {
  const { K, N, bits, block_size } = attrs;
  const blocks = Math.ceil(K / block_size);
  const [rowBytes, zerosInRow] = [
    (blocks * block_size * bits) / 8,
    zeros && isFloat(zeros.dtype) ? blocks : Math.ceil((blocks * bits) / 8),
  ];
  const sizes = [rowBytes, blocks, zerosInRow];
  if (
    codes.dtype !== 'uint8' ||
    !isFloat(scales.dtype) ||
    [codes, scales, zeros].some((each, i) => each && sizeOf(each.shape) !== N * sizes[i])
  )
    throw damaged(`the weights ${quoted(node.name)} are not those of ${N} by ${K} values of ${bits} bits`);
  checkLimits([N, K]);

  const isSymmetricHalf = !zeros && scales.dtype === 'float16';
  const quantization = `q${bits}_${isSymmetricHalf ? 0 : 'f32'}` as Quantization;
  const [{ bytes }, groupBytes] = [QUANTIZATIONS[quantization], 4 * bits];
  const data = new Uint8Array(((N * K) / GROUP_SIZE) * bytes);
  const [view, source] = [new DataView(data.buffer), codes.data as Uint8Array];
  const [factors, points] = [scales, zeros].map(
    (each) => each && (arrayOf(each.dtype, each.data.buffer) as Float32Array),
  );
  const zeroOf = (row: number, block: number): number => {
    if (!zeros) return 2 ** (bits - 1);
    return bits === 8 || isFloat(zeros.dtype)
      ? points[row * blocks + block]
      : (points[row * zerosInRow + (block >> 1)] >> (4 * (block & 1))) & 15;
  };
  for (let [row, at] = [0, 0]; row < N; row++) {
    for (let group = 0; group < K / GROUP_SIZE; group++, at += bytes) {
      const block = Math.floor((group * GROUP_SIZE) / block_size);
      const start = row * rowBytes + group * groupBytes;
      if (isSymmetricHalf) view.setUint16(at, scales.data[row * blocks + block] as number, true);
      else {
        view.setFloat32(at, factors[row * blocks + block], true);
        view.setFloat32(at + 4, -zeroOf(row, block) * factors[row * blocks + block], true);
      }
      if (bits === 4) copyNibbles(data, at + bytes - groupBytes, source, start);
      // The codes of q8_0 are signed.
      else
        for (let i = 0; i < GROUP_SIZE; i++)
          data[at + bytes - groupBytes + i] = source[start + i] ^ (isSymmetricHalf ? 128 : 0);
    }
    if (row % 256 === 0) await task.yieldIfDue();
  }
  return { dtype: 'float32', shape: [N, K], quantization, data };
}
