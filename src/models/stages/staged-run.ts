// Runs a graph in which sizes depend on values. It runs all that it can as one stage, reads what the rest needs, and goes on.

import { underSignal } from '../../core/cancellation.js';
import type { Device } from '../../core/device.js';
import { withRecorders } from '../../core/dispatch.js';
import { checkingAsync } from '../../core/naming-errors.js';
import { onDevice } from '../../core/placement.js';
import { Tensor } from '../../core/tensor.js';
import { dispose, tidy } from '../../core/tidy.js';
import type { GraphProgram } from '../../graph/evaluate.js';
import type { GraphFunction } from '../../graph/graph.js';
import { describe, type Node, type Output } from '../../graph/node.js';
import { isKnown as hasKnownShape } from '../../graph/partial-shape.js';
import { recentlyUsed } from '../../graph/recently-used.js';
import { Task } from '../../io/task.js';
import { sizeOf } from '../../protocol/shape.js';
import { GradwireError } from '../../protocol/status.js';
import { identityOf } from '../../trace/nesting.js';
import { TensorList } from '../ops/tensor-list.js';
import type { Scalar } from '../shapes/arithmetic.js';
import { LARGEST } from '../shapes/known.js';
import { stageOf, type Cut, type Stage } from './stage.js';
import type { StagedOp, Stages } from './staged-op.js';
import { isKnown, restored, shared, staged, type Staged } from './values.js';

const MOST_STAGES = 256;

export class StageCache {
  /** Least recently used first. */
  readonly #stages = new Map<string, Stage>();
  #isDisposed = false;

  stageFor(program: GraphProgram, draws: number): Stage {
    if (this.#isDisposed) throw new GradwireError('FAILED_PRECONDITION', 'the model was disposed');
    const { feeds, nodes, fetches } = program;
    const key = [feeds.map(identityOf), nodes.map(identityOf), fetches.map(identityOf)].join(' ');
    return recentlyUsed(this.#stages, MOST_STAGES, key, () => stageOf(program, draws));
  }

  dispose(): void {
    this.#isDisposed = true;
    dispose([...this.#stages.values()]);
    this.#stages.clear();
  }
}

/** A variable is read once, at the start, and a large constant never passes through a stage's results. */
const isWeight = ({ op, outputs: [output] }: Node): boolean =>
  op === 'Variable' || (op === 'Const' && hasKnownShape(output) && sizeOf(output.shape) > LARGEST);

export class StagedRun implements Stages {
  readonly #task: Task;

  constructor(
    readonly cache: StageCache,
    readonly device: Device | undefined,
    signal: AbortSignal | undefined,
  ) {
    this.#task = new Task({ signal });
  }

  async run(
    { feeds, nodes, fetches }: GraphProgram,
    draws: number,
    args: readonly Staged[],
  ): Promise<Staged[]> {
    const values = new Map<Output, Staged>(feeds.map((feed, i) => [feed, shared(args[i])]));
    try {
      for (const { outputs, prepared } of nodes.filter(isWeight))
        values.set(
          outputs[0],
          this.#now(() => prepared.run([], { call: 0 })[0]),
        );
      for (let rest = nodes.filter((node) => !isWeight(node)); ;) {
        const cut = this.#runStage(rest, fetches, draws, values);
        if (cut.blocked.size === 0) return fetches.map((fetch) => shared(values.get(fetch)!));
        // All have ended before a failure frees the values that they use.
        const outcomes = await Promise.allSettled(
          [...cut.blocked].map(([node, wanted]) =>
            checkingAsync(describe(node), () => this.#unblock(node, wanted, values)),
          ),
        );
        for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
        await this.#task.yieldIfDue();
        rest = cut.rest.filter((node) => !cut.blocked.has(node) || !(node.prepared as StagedOp).runInStages);
        const live = new Set([...fetches, ...rest.flatMap(({ inputs }) => inputs)]);
        for (const [output, value] of values) if (!live.has(output) && values.delete(output)) dispose(value);
      }
    } finally {
      dispose([...values.values()]);
    }
  }

  call(f: GraphFunction, args: readonly Staged[]): Promise<Staged[]> {
    return this.run(f.program, f.body.effects.draws, args);
  }

  compute(args: readonly Staged[], work: (tensors: Tensor[]) => readonly Tensor[]): Staged[] {
    // Outside a trace the page knows no values, so only a list changes its form.
    return this.#now(() =>
      shared(work(args.map(restored)).map((x) => (TensorList.behind(x) ? staged(x) : x))),
    );
  }

  read(
    args: readonly Staged[],
    work: (tensors: Tensor[]) => readonly Tensor[],
  ): Promise<ArrayLike<Scalar>[]> {
    const tensors = this.compute(args, work) as Tensor[];
    return Promise.all(tensors.map((x) => x.data())).finally(() => dispose(tensors));
  }

  async numberFrom(value: Staged, work?: (x: Tensor) => Tensor): Promise<number> {
    if (isKnown(value) && !work) return Number(value.values[0]);
    const [values] = await this.read([value], ([x]) => [work?.(x) ?? x]);
    return Number(values[0]);
  }

  async loop(initial: readonly Staged[], turn: Parameters<Stages['loop']>[1]): Promise<Staged[]> {
    let state = shared([...initial]);
    try {
      for (let count = 0; ; count++) {
        const next = await turn(state, count);
        if (!next) return shared(state);
        dispose(state);
        state = next;
        await this.#task.yieldIfDue();
      }
    } finally {
      dispose(state);
    }
  }

  /** No tape sees it, since a tape could not follow the run past its first read. */
  #now<T>(work: () => T): T {
    return onDevice(this.device, () =>
      withRecorders([], () => underSignal(this.#task.signal, () => tidy(work))),
    );
  }

  #runStage(
    nodes: readonly Node[],
    fetches: readonly Output[],
    draws: number,
    values: Map<Output, Staged>,
  ): Cut {
    const feeds = [...new Set([...nodes.flatMap(({ inputs }) => inputs), ...fetches])].filter((output) =>
      values.has(output),
    );
    const stage = this.cache.stageFor({ feeds, nodes, fetches }, draws);
    let cut!: Cut;
    const results = this.#now(() => {
      const [end, outputs] = stage(feeds.map((feed) => values.get(feed)!));
      cut = end;
      return outputs;
    });
    cut.outputs.forEach((output, i) => values.set(output, results[i]));
    return cut;
  }

  async #unblock(node: Node, wanted: readonly Output[], values: Map<Output, Staged>): Promise<void> {
    const { runInStages } = node.prepared as StagedOp;
    if (runInStages) {
      const inputs = shared(node.inputs.map((input) => values.get(input)!));
      const results = await runInStages(inputs, this).finally(() => dispose(inputs));
      node.outputs.forEach((output, i) =>
        values.has(output) ? dispose(results[i]) : values.set(output, results[i]),
      );
      return;
    }
    const readInput = async (input: Output): Promise<void> => {
      const x = values.get(input);
      if (!(x instanceof Tensor)) return;
      values.set(input, { dtype: x.dtype, shape: x.shape, values: Array.from<Scalar>(await x.data()) });
      x.dispose();
    };
    await Promise.all(wanted.map(readInput));
  }
}
