// TensorFlow's ops whose sizes depend on values. A model that has one runs with `runAsync`.

import { asTensor, checkRank } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { integerOf } from '../../../protocol/arguments.js';
import { whole } from '../../../protocol/fields.js';
import { indicesUpTo, sameShape } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { always, type OutputDTypes } from '../../foreign-op.js';
import { bestBoxes, distinctRows, floatsOf, trueCoordinates, wholeNumbers } from '../../ops/searches.js';
import { byAttribute, type TfOp, type TfOps } from './definition.js';

const MOST_PARTITIONS = 2 ** 16;

const unique = (outputs: number): TfOp => ({
  takes: 1,
  reads: ([x]) => [checkRank('x', x, 1)],
  gives: ([dtype], attrs) => [
    dtype,
    ...indicesUpTo(outputs - 1).flatMap(() => byAttribute('out_idx', 'int32')([], attrs)),
  ],
  run([x], _, [values]) {
    const { firsts, places, counts } = distinctRows(values, x.size, false);
    return [
      x.gather(Int32Array.from(firsts)),
      ...[places, counts].map((each) => wholeNumbers(each, 'int32')),
    ].slice(0, outputs);
  },
});

/** Each version takes one more of its limits as an input. `extras` gives its outputs after the indices. */
const suppression = (
  takes: number,
  gives: OutputDTypes,
  extras: (count: Tensor, scores: Tensor) => Tensor[] = () => [],
): TfOp => ({
  takes,
  gives,
  reads(inputs) {
    const [boxes, scores] = inputs;
    if (sameShape(boxes.shape, [checkRank('the scores', scores, 1).size, 4])) return inputs;
    throw invalid(`the boxes must have shape [${scores.size}, 4], not ${show(boxes.shape)}`);
  },
  run(_, { iou_threshold = 0.5, pad_to_max_output_size }, [boxes, ratings, ...limits]) {
    const [most, overlap = iou_threshold as number, score = -Infinity, sigma = 0] = limits.map((each) =>
      Number(each[0]),
    );
    const scores = floatsOf(ratings);
    const chosen = bestBoxes(floatsOf(boxes), scores, {
      most: integerOf('max_output_size', most, 0),
      overlap,
      score,
      sigma,
    });
    const padded = (x: Tensor): Tensor => (pad_to_max_output_size ? x.pad([[0, most - chosen.length]]) : x);
    const kept = asTensor(Float32Array.from(chosen, (box) => scores[box]));
    return [padded(wholeNumbers(chosen, 'int32')), ...extras(asTensor(chosen.length, 'int32'), padded(kept))];
  },
});

export const searchOps: TfOps = {
  Where: {
    takes: 1,
    reads: ([x]) => [asTensor(x, 'bool')],
    run: ([x], _, [mask]) => trueCoordinates(mask, x.shape),
    gives: always('int64'),
  },
  Unique: unique(2),
  UniqueWithCounts: unique(3),
  DynamicPartition: {
    takes: 2,
    reads: ([, partitions]) => [partitions],
    gives: ([dtype], { num_partitions }) =>
      indicesUpTo(whole(1, MOST_PARTITIONS)('num_partitions', num_partitions as never)).map(() => dtype),
    run([x, { size, rank }], { num_partitions }, [ids]) {
      const parts = indicesUpTo(num_partitions as number).map((): number[] => []);
      for (let i = 0; i < ids.length; i++) {
        if (!parts[Number(ids[i])])
          throw invalid(`the partition ${ids[i]} is out of range for ${parts.length}`);
        parts[Number(ids[i])].push(i);
      }
      return parts.map((rows) => x.reshape([size, ...x.shape.slice(rank)]).gather(Int32Array.from(rows)));
    },
  },
  NonMaxSuppression: suppression(3, always('int32')),
  NonMaxSuppressionV2: suppression(4, always('int32')),
  NonMaxSuppressionV3: suppression(5, always('int32')),
  NonMaxSuppressionV4: suppression(5, always('int32', 'int32'), (count) => [count]),
  NonMaxSuppressionV5: suppression(
    6,
    ([dtype]) => ['int32', dtype, 'int32'],
    (count, scores) => [scores, count],
  ),
};
