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

const readCandidates = op(
  'nonMaxSuppressionAsync',
  (boxes: TensorLike, scores: TensorLike, most: number, iou: number, least: number) => {
    const [corners, ratings] = [asFloat(boxes), checkRank('the scores', asFloat(scores), 1)];
    if (!sameShape(corners.shape, [ratings.size, 4])) {
      throw invalid(
        `the boxes must have shape [${ratings.size}, 4], one for each score, not ${show(corners.shape)}`,
      );
    }
    integerOf('maxOutputSize', most, 0);
    numberOf('scoreThreshold', least);
    if (!(numberOf('iouThreshold', iou) >= 0 && iou <= 1))
      throw invalid(`iouThreshold must be from 0 to 1, not ${iou}`);
    return Promise.all([
      corners.data<'float32'>(),
      ratings.data(),
      argSort(ratings, { descending: true }).data(),
      Promise.resolve(ratings.placement),
    ]);
  },
);

/** The indices of the best boxes `[y1, x1, y2, x2]`, leaving out each that overlaps a better one too much. */
export function nonMaxSuppressionAsync(
  boxes: TensorLike,
  scores: TensorLike,
  maxOutputSize: number,
  iouThreshold?: number | null,
  scoreThreshold?: number | null,
): Promise<Tensor> {
  return outsideTraces('nonMaxSuppressionAsync', async () => {
    const [mostOverlap, leastScore] = [iouThreshold ?? 0.5, scoreThreshold ?? -Infinity];
    const [corners, ratings, order, device] = await readCandidates(
      boxes,
      scores,
      maxOutputSize,
      mostOverlap,
      leastScore,
    );
    const chosen: number[] = [];
    for (const box of order) {
      if (chosen.length === maxOutputSize) break;
      const isClear = (better: number): boolean => overlap(corners, box, better) <= Math.fround(mostOverlap);
      if (ratings[box] > Math.fround(leastScore) && chosen.every(isClear)) chosen.push(box);
    }
    return onDevice(device, () => tensor(Int32Array.from(chosen)));
  });
}
