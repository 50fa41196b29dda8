// Philox 4x32-10 with TensorFlow's keys and counters. It is made of ordinary ops, so a seed may be any tensor.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import {
  add,
  bitwiseOr,
  bitwiseXor,
  leftShift,
  less,
  mul,
  rightShift,
  unstack,
} from '../../../ops/chainable.js';
import { stack } from '../../../ops/joining.js';
import { sameShape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { precomputed } from '../../shapes/known.js';

/** Where a stream of random bits starts. Both are uint64: the key has one value, and the counter two, lowest first. */
export interface StreamStart {
  readonly key: Tensor;
  readonly counter: Tensor;
}

const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];
/** The key with which TensorFlow scrambles a seed. */
const SEED_KEY = 0x02461e293ec8f720n;

/** The low and the high 32 bits of a uint64. */
const wordsOf = (x: Tensor): Tensor[] => [x, rightShift(x, 32)].map((each) => asTensor(each, 'uint32'));

export const joinWords = (low: Tensor, high: Tensor): Tensor =>
  bitwiseOr(asTensor(low, 'uint64'), leftShift(asTensor(high, 'uint64'), 32));

/** Four random uint32 words for each counter, which is given as its low and its high 64 bits. */
function scramble(key: Tensor, low: Tensor, high: Tensor): Tensor[] {
  const keys = wordsOf(key);
  let words = [...wordsOf(low), ...wordsOf(high)];
  for (let round = 0; round < ROUNDS; round++) {
    const [first, second] = MULTIPLIERS.map((by, i) => wordsOf(mul(asTensor(words[2 * i], 'uint64'), by)));
    const mixed = (product: Tensor[], i: number): Tensor[] => {
      const roundKey = add(keys[i], (round * KEY_STEPS[i]) % 2 ** 32);
      return [bitwiseXor(bitwiseXor(product[1], words[2 * i + 1]), roundKey), product[0]];
    };
    words = [...mixed(second, 0), ...mixed(first, 1)];
  }
  return words;
}

/** The start of the stream for a seed of two whole numbers. For a constant seed, it is computed on the page. */
export function startOf(seed: Tensor): StreamStart {
  if (!sameShape(seed.shape, [2])) throw invalid(`the seed must have shape [2], not ${show(seed.shape)}`);
  const [low, high] = unstack(asTensor(seed, 'uint64'));
  const words = scramble(asTensor(SEED_KEY, 'uint64'), low, high);
  return {
    key: precomputed(stack([joinWords(words[0], words[1])])),
    counter: precomputed(stack([asTensor(0, 'uint64'), joinWords(words[2], words[3])])),
  };
}

/** The four uint32 words of each block of the stream that `blocks` numbers. */
export function blocksAt({ key, counter }: StreamStart, blocks: Tensor): Tensor[] {
  if (!sameShape(key.shape, [1]) || counter.rank !== 1 || counter.size < 2)
    throw invalid(
      `the key and the counter must have shapes [1] and [2], not ${show(key.shape)} and ${show(counter.shape)}`,
    );
  const [first, high] = unstack(counter);
  const low = add(first, asTensor(blocks, 'uint64'));
  return scramble(unstack(key)[0], low, add(high, less(low, first)));
}
