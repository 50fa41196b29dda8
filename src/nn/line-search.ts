// Finds a step along a line that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6).

/** The loss and its slope at some step. Where there is no loss, it is NaN. */
export interface Probe {
  readonly step: number;
  readonly loss: number;
  readonly slope: number;
}

/** The loss must fall by this share of what the first slope promises, and the slope must shrink to this share of that. */
const [DECREASE, CURVATURE] = [1e-4, 0.9];

const MOST_PROBES = 25;

/** The lowest point of the cubic through two probes, kept away from both. Without one it is the middle. */
function between(a: Probe, b: Probe): number {
  const width = b.step - a.step;
  const bend = a.slope + b.slope - (3 * (b.loss - a.loss)) / width;
  const root = Math.sign(width) * Math.sqrt(bend ** 2 - a.slope * b.slope);
  const share = 1 - (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
  return a.step + width * (Number.isFinite(share) ? Math.min(Math.max(share, 0.1), 0.9) : 0.5);
}

/** Gives the best probe, which is `start` if none was lower. `drop` is told of each other one that is no longer needed. */
export async function searchLine<P extends Probe>(
  start: P,
  firstStep: number,
  probe: (step: number) => Promise<P>,
  drop: (probe: P) => void,
): Promise<P> {
  // A step that meets the conditions lies between the best so far and `bound`.
  let [best, bound]: [P, Probe?] = [start];
  for (let count = 0; count < MOST_PROBES; count++) {
    const latest = await probe(bound ? between(best, bound) : best.step * 4 || firstStep);
    if (!(latest.loss <= start.loss + DECREASE * latest.step * start.slope && latest.loss <= best.loss)) {
      drop((bound = latest));
      continue;
    }
    if (latest.slope * ((bound?.step ?? Infinity) - best.step) >= 0) bound = best;
    if (best !== start) drop(best);
    best = latest;
    if (Math.abs(latest.slope) <= -CURVATURE * start.slope) break;
  }
  return best;
}
