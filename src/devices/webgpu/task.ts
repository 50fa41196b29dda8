// A kernel as the dispatches that run it, cut so that none is too large for a grid or too long for a watchdog.

import type { Status } from '../../protocol/status.js';
import type { Describer } from '../../worker/checks.js';
import type { Task } from '../../worker/device.js';
import type { Storage } from '../../worker/plan.js';
import type { Prepared } from './command-queue.js';
import { ceilDiv } from './shader.js';

/** In the work of one submit. That is under a second on a slow GPU, and still fills a fast one. */
const LONGEST_PIECE = 4;

const WORKGROUPS_IN_SLICE = { least: 16, most: 65535 };

function slicesOf(dispatch: Prepared, wanted: number): Prepared[] {
  const { workgroups, words } = dispatch;
  const { least, most } = WORKGROUPS_IN_SLICE;
  const length = Math.min(Math.max(ceilDiv(workgroups, wanted), least), most);
  if (workgroups <= length) return [dispatch];
  return Array.from({ length: ceilDiv(workgroups, length) }, (_, i) => ({
    ...dispatch,
    workgroups: Math.min(length, workgroups - i * length),
    words: words.with(0, i * length),
  }));
}

export class GpuTask implements Task {
  readonly pieces: readonly (readonly Prepared[])[];

  constructor(
    readonly dispatches: readonly Prepared[],
    readonly scratch: readonly Storage[],
    readonly cost: number,
    readonly describeFailure?: Describer,
  ) {
    const slices = dispatches.flatMap((dispatch) => slicesOf(dispatch, ceilDiv(cost, LONGEST_PIECE)));
    this.pieces = cost > LONGEST_PIECE ? slices.map((slice) => [slice]) : [slices];
  }

  get pieceCount(): number {
    return this.pieces.length;
  }

  get compiling(): Promise<unknown> | undefined {
    const pending = this.dispatches.flatMap(({ pipeline }) => pipeline.compiling ?? []);
    return pending.length > 0 ? Promise.all(pending) : undefined;
  }

  get failure(): Status | undefined {
    return this.dispatches.find(({ pipeline }) => pipeline.failure)?.pipeline.failure;
  }
}
