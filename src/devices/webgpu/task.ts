// A kernel as the dispatches that run it, cut so that none is too large for a grid or too long for a watchdog.

import type { Status } from '../../protocol/status.js';
import type { Describer } from '../checks.js';
import type { Task } from '../device.js';
import type { Storage } from '../kernel.js';
import type { Prepared } from './command-queue.js';
import { ceilDiv } from './shader.js';

/**
 * The multiply-adds that a submit should hold, and the most that a kernel does in one. On a GPU of 100 GFLOP/s a piece
 * takes 0.4 s, well within a watchdog's 2 s. On a fast GPU its 256 tiles of a 4096³ product still fill every core.
 */
const WORK_LIMITS = {
  software: { submit: 3e7, piece: 1.2e8 },
  hardware: { submit: 1e10, piece: 2e10 },
};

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
  readonly cost: number;

  constructor(
    readonly dispatches: readonly Prepared[],
    readonly scratch: readonly Storage[],
    work: number,
    isSoftware: boolean,
    readonly describeFailure?: Describer,
    readonly refusal?: Status,
  ) {
    const { submit, piece } = WORK_LIMITS[isSoftware ? 'software' : 'hardware'];
    const slices = dispatches.flatMap((dispatch) => slicesOf(dispatch, ceilDiv(work, piece)));
    this.cost = work / submit;
    this.pieces = work > piece ? slices.map((slice) => [slice]) : [slices];
  }

  get pieceCount(): number {
    return this.pieces.length;
  }

  get compiling(): Promise<unknown> | undefined {
    const pending = this.dispatches.flatMap(({ pipeline }) => pipeline.compiling ?? []);
    return pending.length > 0 ? Promise.all(pending) : undefined;
  }

  get failure(): Status | undefined {
    return this.refusal ?? this.dispatches.find(({ pipeline }) => pipeline.failure)?.pipeline.failure;
  }
}
