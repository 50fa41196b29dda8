import { widened } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { add } from '../ops/arithmetic.js';

export type Maybe = Tensor | null;

/** Each part gives some values and their weight, and is added before the next is called. A missing value counts as zero. */
export function weightedMeans(
  parts: readonly (() => [values: readonly Maybe[], weight: number | Tensor])[],
): Maybe[] {
  let sums: Maybe[] = [];
  let total: number | Tensor = 0;
  for (const part of parts) {
    const [values, weight] = part();
    sums = values.map((value, i) =>
      value
        ? widened(value)
            .mul(weight)
            .add(sums[i] ?? 0)
        : (sums[i] ?? null),
    );
    total = add(total, weight);
  }
  return sums.map((sum) => sum && sum.divNoNan(total));
}
