import { op } from '../core/op.js';
import { asFloat, checkRank, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { outsideTraces } from '../core/tracing.js';
import { integerOf, numberOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { chosenAmong } from './choose-boxes.js';
import { tensor } from './creation.js';
import { argSort } from './sorting.js';

function suppress<Result>(
  name: string,
  [boxes, scores, most, iou, score, sigma]: [
    TensorLike,
    TensorLike,
    number,
    ...(number | null | undefined)[],
  ],
  finish: (chosen: Int32Array, scores: Float32Array) => Result,
): Promise<Result> {
  const limits = { most, overlap: iou ?? 0.5, score: score ?? -Infinity, sigma: sigma ?? 0 };
  const readCandidates = op(name, (givenBoxes: TensorLike, givenScores: TensorLike) => {
    const [corners, ratings] = [asFloat(givenBoxes), checkRank('the scores', asFloat(givenScores), 1)];
    if (!sameShape(corners.shape, [ratings.size, 4])) {
      throw invalid(
        `the boxes must have shape [${ratings.size}, 4], one for each score, not ${show(corners.shape)}`,
      );
    }
    integerOf('maxOutputSize', most, 0);
    numberOf('scoreThreshold', limits.score);
    if (!(numberOf('iouThreshold', limits.overlap) >= 0 && limits.overlap <= 1))
      throw invalid(`iouThreshold must be from 0 to 1, not ${iou}`);
    if (!(numberOf('softNmsSigma', limits.sigma) >= 0))
      throw invalid(`softNmsSigma must not be negative, but is ${sigma}`);
    const order = argSort(ratings, { descending: true });
    return Promise.all([
      corners.data<'float32'>(),
      ratings.data<'float32'>(),
      order.data<'int32'>(),
      Promise.resolve(ratings.placement),
    ]);
  });
  return outsideTraces(name, async () => {
    const [corners, ratings, order, device] = await readCandidates(boxes, scores);
    return onDevice(device, () =>
      finish(Int32Array.from(chosenAmong(corners, ratings, order, limits)), ratings),
    );
  });
}

/** The indices of the best boxes `[y1, x1, y2, x2]`, leaving out each that overlaps a better one too much. */
export const nonMaxSuppressionAsync = (
  boxes: TensorLike,
  scores: TensorLike,
  maxOutputSize: number,
  iouThreshold?: number | null,
  scoreThreshold?: number | null,
): Promise<Tensor> =>
  suppress('nonMaxSuppressionAsync', [boxes, scores, maxOutputSize, iouThreshold, scoreThreshold], (chosen) =>
    tensor(chosen),
  );

/** The same, with their scores. With `softNmsSigma`, a box that overlaps a better one less than that also loses some of its score. */
export const nonMaxSuppressionWithScoreAsync = (
  boxes: TensorLike,
  scores: TensorLike,
  maxOutputSize: number,
  iouThreshold?: number | null,
  scoreThreshold?: number | null,
  softNmsSigma?: number | null,
): Promise<{ selectedIndices: Tensor; selectedScores: Tensor }> =>
  suppress(
    'nonMaxSuppressionWithScoreAsync',
    [boxes, scores, maxOutputSize, iouThreshold, scoreThreshold, softNmsSigma],
    (chosen, ratings) => ({
      selectedIndices: tensor(chosen),
      selectedScores: tensor(Float32Array.from(chosen, (box) => ratings[box])),
    }),
  );

/** The same, with their count. `padToMaxOutputSize` fills the indices up with zeros. */
export const nonMaxSuppressionPaddedAsync = (
  boxes: TensorLike,
  scores: TensorLike,
  maxOutputSize: number,
  iouThreshold?: number | null,
  scoreThreshold?: number | null,
  padToMaxOutputSize?: boolean | null,
): Promise<{ selectedIndices: Tensor; validOutputs: Tensor }> =>
  suppress(
    'nonMaxSuppressionPaddedAsync',
    [boxes, scores, maxOutputSize, iouThreshold, scoreThreshold],
    (chosen) => ({
      selectedIndices: tensor(
        Int32Array.from({ length: padToMaxOutputSize ? maxOutputSize : chosen.length }, (_, i) => chosen[i]),
      ),
      validOutputs: tensor(chosen.length, [], 'int32'),
    }),
  );
