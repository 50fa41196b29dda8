import { broadcastLayout } from '../../../worker/layout.js';
import type { Operand, PrimitiveKernel } from '../../../worker/plan.js';
import { ATTENDING_QUERIES, Mask } from '../assembly/codes.js';
import { floatWord, type Lowered } from '../job.js';

export function attention({
  op,
  inputs,
  outputs,
  attrs,
}: PrimitiveKernel<'Attention' | 'AttentionGrad'>): Lowered {
  const isForward = op === 'Attention';
  const [q, k, v, dy] = inputs;
  const [result, sums] = isForward ? outputs : inputs.slice(4);
  const extras = inputs.slice(isForward ? 3 : 6);
  const [lengths, mask]: (Operand | undefined)[] = attrs.hasLengths ? extras : [undefined, ...extras];
  const [[batch, heads, queries, depth], [, keyHeads, keys]] = [q.shape, k.shape];
  const masking = mask
    ? [
        mask.dtype === 'bool' ? Mask.bool : Mask.float32,
        mask.storage,
        ...broadcastLayout(mask, [batch, heads, queries, keys]).strides,
      ]
    : [Mask.none];
  const struct = [
    ...[q, k, v, result, sums, lengths].map((operand) => operand?.storage ?? 0),
    ...[heads, heads / keyHeads, queries, keys, depth, v.shape[3], floatWord(attrs.scale), attrs.causal],
    ...masking,
  ];
  const work = batch * heads * (queries + 4) * keys * (1 + (depth + v.shape[3]) / 16);
  if (isForward) {
    return {
      jobs: [
        {
          kernel: 'attend',
          units: batch * heads * Math.ceil(queries / ATTENDING_QUERIES),
          work,
          args: [struct],
        },
      ],
    };
  }
  const args = [struct, ...[dy, ...outputs].map(({ storage }) => storage)];
  return { jobs: [{ kernel: 'attendBackward', units: batch * keyHeads, work: 3 * work, args }] };
}
