import { isBool } from '../../../protocol/dtype.js';
import { PRIMITIVES } from '../../../protocol/primitives/index.js';
import { sizeOf } from '../../../protocol/shape.js';
import { floatWord } from '../../constants.js';
import type { Operand, PrimitiveKernel } from '../../kernel.js';
import { broadcastLayout } from '../../layout.js';
import { ATTENDING_QUERIES, Format, Mask, TILES_PER_CARRY } from '../assembly/codes.js';
import { doubles, inOrder, type Lowered } from '../job.js';
import { widened } from './elementwise.js';

/** Up to this many queries for a head of the keys, the heads that share it read it together. */
const FEW_QUERIES = 16;

type AttentionKernel = PrimitiveKernel<'Attention' | 'AttentionGrad'>;

/** The forward pass reads narrow keys and values where they lie. Every other narrow operand is converted first. */
export function attention(kernel: AttentionKernel): Lowered {
  const count = kernel.op === 'Attention' ? 1 : PRIMITIVES[kernel.op].narrowOperands!;
  const copies = kernel.inputs.slice(0, count).map(widened);
  const inputs = [...copies.map(([operand]) => operand), ...kernel.inputs.slice(count)];
  return inOrder(...copies.map(([, copying]) => copying), ofFloats({ ...kernel, inputs }));
}

function ofFloats({ op, inputs, outputs, attrs }: AttentionKernel): Lowered {
  const isForward = op === 'Attention';
  const [q, k, v, dy] = inputs;
  const [result, sums] = isForward ? outputs : inputs.slice(4);
  const extras = inputs.slice(isForward ? 3 : 6);
  const [lengths, mask]: (Operand | undefined)[] = attrs.hasLengths ? extras : [undefined, ...extras];
  const [[batch, heads, queries, depth], [, keyHeads, keys]] = [q.shape, k.shape];
  const masking = mask
    ? [
        isBool(mask.dtype) ? Mask.bool : Mask.float32,
        mask.storage,
        ...broadcastLayout(mask, [batch, heads, queries, keys]).strides,
      ]
    : [Mask.none];
  const struct = [
    ...[q, k, v, result, sums, lengths].map((operand) => operand?.storage ?? 0),
    ...[heads, heads / keyHeads, queries, keys, depth, v.shape[3], floatWord(attrs.scale), attrs.causal],
    ...[attrs.window ?? keys, Format[k.dtype], Format[v.dtype]],
    ...masking,
  ];
  const work = batch * heads * (queries + 4) * keys * (1 + (depth + v.shape[3]) / 16);
  if (isForward) {
    const together = (heads / keyHeads) * queries <= FEW_QUERIES ? heads / keyHeads : 1;
    const units = ((batch * heads) / together) * Math.ceil(queries / ATTENDING_QUERIES);
    return { jobs: [{ kernel: 'attend', units, work, args: [struct, together] }] };
  }
  const tilesPerKey = (heads / keyHeads) * Math.ceil(queries / ATTENDING_QUERIES);
  // Doubles for the keys take twice the memory of their gradients, so short sums do without.
  const scratch = tilesPerKey > 4 * TILES_PER_CARRY ? [doubles(sizeOf(k.shape) + sizeOf(v.shape))] : [];
  const args = [struct, ...[dy, ...outputs].map(({ storage }) => storage), scratch[0] ?? 0];
  return { jobs: [{ kernel: 'attendBackward', units: batch * keyHeads, work: 3 * work, args }], scratch };
}
