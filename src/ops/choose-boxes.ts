// Non-maximum suppression, on values that the page has read.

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
export function chosenAmong(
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
