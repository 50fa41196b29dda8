// One device with the values that live on it.

import type { Device, Queued } from '../devices/device.js';
import type { Figures } from '../protocol/monitoring.js';
import type { Commands } from '../protocol/program.js';
import type { Status } from '../protocol/status.js';
import type { Supervision } from './launcher.js';
import { Planner, type Goal } from './planner.js';
import { Runner } from './runner.js';

export class Lane {
  readonly planner: Planner;
  readonly runner: Runner;

  /** With a `failure`, the device is a stand-in for one that did not open. */
  constructor(
    readonly device: Device,
    supervision: Supervision,
    readonly failure?: Status,
  ) {
    this.planner = new Planner(device.maxStorages);
    this.runner = new Runner(device, supervision);
  }

  /** Waits for the device, and gives a failure that no read has reported. */
  async finish(): Promise<Status | undefined> {
    await this.device.idle();
    return this.runner.faults.reportUnread();
  }

  figures(routines: number): Figures | undefined {
    const { device, planner, failure } = this;
    if (failure) return undefined;
    const caches = { values: planner.valueCount, routines, ...device.cacheSizes?.() };
    return { device: device.info.device, ...device.stats(), caches };
  }

  run<T = ArrayBuffer>(parts: Partial<Commands>, goal: Goal<T> = {}): Promise<Partial<Queued<T>>> {
    const { nodes = [], released = [], collected = [] } = parts;
    if (nodes.length > 0) this.device.expectWork?.();
    if (this.runner.hasUnfilled) this.#refill(nodes.flatMap(({ inputs }) => inputs).concat(goal.fetch ?? []));
    const plan = this.planner.plan({ nodes, released, collected }, goal, this.runner.aborts.fired);
    return this.runner.run(plan, goal);
  }

  /** Tries again for the constants that found no memory, such as the zeros that an optimizer's state starts as. */
  #refill(ids: readonly number[]): void {
    for (const id of ids) {
      const constant = this.runner.unfilledIn(this.planner.operandOf(id)?.storage);
      if (constant !== undefined) this.planner.refill(id, constant);
    }
  }
}
