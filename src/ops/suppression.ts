import { op } from '../core/op.js';
import { asFloat, checkRank, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { outsideTraces } from '../core/tracing.js';
import { integerOf, numberOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { tensor } from './creation.js';
import { argSort } from './sorting.js';

/** Intersection over union. A box may give its corners in either order. */
function overlap(corners: Float32Array, a: number, b: number): number {
  let [shared, areaOfA, areaOfB] = [1, 1, 1];
  for (let axis = 0; axis < 2; axis++) {
    const [a1, a2, b1, b2] = [
      corners[4 * a + axis],
      corners[4 * a + axis + 2],
      corners[4 * b + axis],
      corners[4 * b + axis + 2],
    ];
    const [start, end] = [
      Math.max(Math.min(a1, a2), Math.min(b1, b2)),
      Math.min(Math.max(a1, a2), Math.max(b1, b2)),
    ];
    shared *= Math.max(end - start, 0);
    areaOfA *= Math.abs(a2 - a1);
    areaOfB *= Math.abs(b2 - b1);
  }
  return shared > 0 ? Math.fround(shared / (areaOfA + areaOfB - shared)) : 0;
}

interface Limits {
  readonly most: number;
  readonly overlap: number;
  readonly score: number;
  /** Above 0, a box that overlaps a chosen one loses some of its score. */
  readonly sigma: number;
}

/** The best box is chosen again and again. `order` has them by falling score. */
function chosenAmong(
  corners: Float32Array,
  scores: Float32Array,
  order: Int32Array,
  limits: Limits,
): number[] {
  const [mostOverlap, leastScore] = [limits.overlap, limits.score].map(Math.fround);
  const chosen: number[] = [];
  if (limits.sigma === 0) {
    for (const box of order) {
      if (chosen.length === limits.most) break;
      if (scores[box] > leastScore && chosen.every((better) => overlap(corners, box, better) <= mostOverlap))
        chosen.push(box);
    }
    return chosen;
  }
  for (let left = [...order]; chosen.length < limits.most;) {
    left = left.filter((box) => scores[box] > leastScore);
    if (left.length === 0) break;
    const best = left.reduce((first, box) => (scores[box] > scores[first] ? box : first));
    chosen.push(best);
    left = left.filter((box) => {
      if (box === best) return false;
      const shared = overlap(corners, box, best);
      scores[box] *= Math.exp((-0.5 * shared ** 2) / limits.sigma);
      return shared <= mostOverlap;
    });
  }
  return chosen;
}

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
  const readCandidates = op(name, () => {
    const [corners, ratings] = [asFloat(boxes), checkRank('the scores', asFloat(scores), 1)];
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
    const [corners, ratings, order, device] = await readCandidates();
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
