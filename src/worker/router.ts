// Runs a program on its device. Copies from another device, and releases on one, are dealt with first.

import type { Queued } from '../devices/device.js';
import type { DeviceName } from '../protocol/devices.js';
import type { Node, NodeOf, Program } from '../protocol/program.js';
import { deviceArrayOf, specOf } from '../protocol/shape.js';
import { statusOf } from '../protocol/status.js';
import type { Lane } from './lane.js';
import type { Goal } from './planner.js';
import type { Registry } from './registry.js';

/** A copy that an op made by itself is kept under this id until its source is released, so it is made only once. */
const mirrorOf = (id: number): number => -1 - id;

export class Router {
  readonly #mirrored = new Set<number>();

  constructor(readonly registry: Registry) {}

  async run<T>(program: Program, goal: Goal<T>): Promise<Partial<Queued<T>>> {
    const own = this.registry.laneOf(program.device);
    const others = this.registry.lanes.filter((lane) => lane !== own);
    if (own && others.length === 0) return own.run(program, goal);

    const nodes: Node[] = [];
    for (const node of program.nodes)
      nodes.push(...(node.op === 'Copy' ? await this.#fetch(node, own, others) : [node]));
    let [released, collected] = [program.released, program.collected].map((ids) => this.#withMirrors(ids));
    for (const lane of others) {
      const isThere = (id: number): boolean => lane.planner.holds(id);
      const theirs = { released: released.filter(isThere), collected: collected.filter(isThere) };
      [released, collected] = [released, collected].map((ids) => ids.filter((id) => !isThere(id)));
      await lane.run(theirs, { sync: goal.sync });
    }
    // After a reset, a program that only releases or syncs may name a device that is gone.
    return own?.run({ nodes, released, collected }, goal) ?? {};
  }

  async reset(name: DeviceName): Promise<void> {
    await this.registry.reset(name);
    const mirrors = [...this.#mirrored].map(mirrorOf);
    this.#mirrored.clear();
    for (const lane of this.registry.lanes)
      await lane.run({ released: mirrors.filter((id) => lane.planner.holds(id)) });
  }

  #withMirrors(ids: number[]): number[] {
    return [...ids, ...ids.filter((id) => this.#mirrored.delete(id)).map(mirrorOf)];
  }

  /** The nodes that upload a value from another device. If that value has failed, the upload carries the failure. */
  async #fetch(copy: NodeOf<'Copy'>, own: Lane, others: readonly Lane[]): Promise<Node[]> {
    const {
      inputs: [id],
      attrs,
      label,
      output,
    } = copy;
    const source = others.find((lane) => lane.planner.holds(id));
    if (!source) return [copy];
    const fromMirror = { ...copy, inputs: [mirrorOf(id)] };
    // A copy that found no memory last time is tried again.
    if (own.runner.wasRefused(own.planner.operandOf(mirrorOf(id))?.storage)) {
      this.#mirrored.delete(id);
      await own.run({ released: [mirrorOf(id)] });
    }
    if (this.#mirrored.has(id)) return [fromMirror];

    const { data } = await source.run({}, { fetch: id, reports: 'none' });
    const contents = await data!.then(
      (bytes) => ({ data: deviceArrayOf(attrs, bytes) }),
      (error) => ({ data: new Int32Array(), failure: statusOf(error) }),
    );
    const upload: Node = {
      op: 'Upload',
      attrs: { ...specOf(attrs), ...contents },
      inputs: [],
      label,
      output,
    };
    if (!attrs.isImplicit) return [upload];
    this.#mirrored.add(id);
    return [{ ...upload, output: mirrorOf(id) }, fromMirror];
  }
}
