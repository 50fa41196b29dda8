// What the formats' branches and loops share.

import type { Tensor } from '../../core/tensor.js';
import { tracing, type Tracer } from '../../core/tracing.js';
import type { GraphFunction } from '../../graph/graph.js';
import type { PartialSpec } from '../../graph/partial-shape.js';
import { sameShape } from '../../protocol/shape.js';
import { GradwireError, show } from '../../protocol/status.js';
import { needsValues } from '../shapes/known.js';

/** How many nodes the loops of one trace may unroll to. This also stops an endless loop. */
export const MOST_UNROLLED = 500_000;

const unrolled = new WeakMap<Tracer, number>();

export const anyShape = ({ dtype }: PartialSpec): PartialSpec => ({ dtype, shape: null });

export function checkSameShapes(what: string, before: readonly Tensor[], after: readonly Tensor[]): void {
  const odd = before.findIndex(({ shape }, i) => !sameShape(shape, after[i].shape));
  if (odd >= 0)
    throw needsValues(
      `there is a change from shape ${show(before[odd].shape)} to ${show(after[odd].shape)} between ${what}`,
    );
}

export function countTurn(...functions: GraphFunction[]): void {
  const trace = tracing.current!;
  const count = functions.reduce(
    (total, { program }) => total + program.nodes.length,
    (unrolled.get(trace) ?? 0) + 1,
  );
  unrolled.set(trace, count);
  if (count > MOST_UNROLLED)
    throw new GradwireError('RESOURCE_EXHAUSTED', `the loops unroll to more than ${MOST_UNROLLED} nodes`);
}
