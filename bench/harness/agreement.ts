// Checks that the engines computed the same thing.

import { ENGINE_TITLES, type EngineName, type Row } from '../workloads/rows.js';
import { relativeDistance } from '../workloads/statistics.js';

const TOLERANCE = 1e-4;
/** Rounding can put one unit on the other side of a ReLU, which moves a layer's gradient by about 1%. */
const UPDATE_TOLERANCE = 2e-2;

export type Results = ReadonlyMap<EngineName, Float32Array[]>;

/** Gives the largest relative distance between two engines' outputs, or nothing if there is one engine. */
export function checkAgreement(row: Row, results: Results): number | undefined {
  const engines = [...results].map(([name, outputs]) => ({ title: ENGINE_TITLES[name], outputs }));
  const distances = engines.flatMap((a, index) => {
    if (!a.outputs.every((values) => values.every(Number.isFinite))) {
      throw new Error(`${a.title} gave a value that is not finite`);
    }
    return engines.slice(0, index).flatMap((b) =>
      a.outputs.map((values, output) => {
        const distance = relativeDistance(values, b.outputs[output]);
        if (distance <= (row.trains && output > 0 ? UPDATE_TOLERANCE : (row.tolerance ?? TOLERANCE)))
          return distance;
        throw new Error(
          `${a.title} and ${b.title} disagree on output ${output}, by ${distance} of its length`,
        );
      }),
    );
  });
  return distances.length > 0 ? Math.max(...distances) : undefined;
}
