// Runs traces on a master, one call after another, and keeps track of where each variable's newest value is.

import { underSignal } from '../../core/cancellation.js';
import { withRecorders } from '../../core/dispatch.js';
import { reserveDraws } from '../../core/draws.js';
import { Handle } from '../../core/handle.js';
import { upload } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import { scoped } from '../../core/scope.js';
import { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import { withTracer } from '../../core/tracing.js';
import type { Flattened } from '../../core/values.js';
import { assignAll, Variable } from '../../core/variable.js';
import type { Literal } from '../../models/tensorflow/export/block.js';
import type { TaskName } from '../../protocol/devices.js';
import type { DType, TensorData } from '../../protocol/dtype.js';
import { GradwireError, show } from '../../protocol/status.js';
import type { TracedFunction } from '../../trace/traced-function.js';
import { uploadLater } from '../upload-later.js';
import { Graphs, type FunctionNodes, type VariableNodes } from './graphs.js';
import type { Master } from './master.js';

interface Resident {
  home?: VariableNodes;
  task?: TaskName;
  /** The local value that the cluster started from, or gave. Any other is newer than the cluster's. */
  known?: Handle;
  /** How many calls have assigned it there, and how many of those the local value has caught up with. */
  assignments: number;
  fetched: number;
}

/** A variable whose newest value is on the cluster, after so many assignments. */
interface Lag {
  readonly variable: Variable;
  readonly assignments: number;
}

/** Starts to read now. The failure of a read that nobody awaits, after an earlier one has failed, is dropped. */
function literalOf(x: Tensor): Promise<Literal> {
  const literal = x.data().then((data) => ({ type: x.dtype, shape: x.shape, data }));
  literal.catch(() => {});
  return literal;
}

const ints = (shape: number[], values: readonly number[]): Literal => ({
  type: 'int32',
  shape,
  data: Int32Array.from(values),
});

export class Session {
  readonly #master: Master;
  readonly #tasks: ReadonlyMap<TaskName, string>;
  readonly #graphs = new Graphs((device) => this.#taskOf(device));
  readonly #residents = new Map<Variable, Resident>();
  readonly #entries = new WeakMap<TracedFunction, Promise<FunctionNodes>>();
  #last: Promise<unknown> = Promise.resolve();
  #fetchesOnUse = true;

  constructor(master: Master, tasks: ReadonlyMap<TaskName, string>) {
    [this.#master, this.#tasks] = [master, tasks];
  }

  place(variables: readonly Variable[], task: TaskName): void {
    const wanted = this.#taskOf(task);
    const settled = variables.find((variable) => {
      const resident = this.#residents.get(variable);
      return resident?.known && this.#taskOf(resident.task) !== wanted;
    });
    if (settled)
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `${settled.name ?? `a ${settled.toString()}`} is on another task. Place it before its first use`,
      );
    for (const variable of variables) this.#residentOf(variable).task = task;
  }

  /** It takes all its values before it first waits. */
  run(name: string, traced: TracedFunction, args: readonly Tensor[]): Promise<Flattened[]> {
    // An argument is read here, so a variable that is one must be up to date.
    const values = args.map(literalOf);
    const variables = traced.captures.filter((capture) => capture instanceof Variable);
    const steps = [
      this.#locally(() => this.#send(variables)),
      this.#entryOf(name, traced, variables),
    ] as const;
    const { key, call } = reserveDraws(traced.body.draws);
    for (const variable of traced.assigned) {
      this.#residentOf(variable).assignments++;
      variable.beforeUse = this.#fetchForUse;
    }
    return this.#inTurn(async () => {
      const [, entry] = await Promise.all(steps);
      const literals = [...(await Promise.all(values)), ints([2], key!), ints([], [call])];
      return this.#master.run({
        ...entry,
        feeds: new Map(entry.feeds.map((feed, i) => [feed, literals[i]])),
      });
    });
  }

  fetch(): Promise<void> {
    const behind = this.#behind();
    return this.#inTurn(async () => {
      const values = await this.#valuesOf(behind);
      // What was fetched for a use in the meantime is newer.
      const stillBehind = new Set(this.#behind().map(({ variable }) => variable));
      const isNews = ({ variable, assignments }: Lag): boolean =>
        stillBehind.has(variable) && this.#residentOf(variable).fetched < assignments;
      const valueOf = new Map(behind.map(({ variable }, i) => [variable, values[i]]));
      this.#adopt(behind.filter(isNews), (variable) => upload(valueOf.get(variable)!));
    });
  }

  /** What was trained on the tasks would go with them, so it is fetched first. */
  async close(): Promise<void> {
    try {
      if (!this.#master.ending) await this.fetch();
    } finally {
      await this.#inTurn(() => this.#master.close());
      for (const variable of this.#residents.keys())
        if (variable.beforeUse === this.#fetchForUse) variable.beforeUse = undefined;
    }
  }

  /** Fetches without waiting: the local engine's later calls wait for the bytes. A failure travels in their place. */
  readonly #fetchForUse = (): void => {
    if (!this.#fetchesOnUse || this.#master.ending) return;
    const behind = this.#behind();
    if (behind.length === 0) return;
    const values = this.#inTurn(() => this.#valuesOf(behind));
    this.#adopt(behind, (variable, i) => {
      const data = values.then((all) => all[i].data);
      return new Tensor(uploadLater(variable, data, variable.placement!));
    });
  };

  #behind(): Lag[] {
    for (const variable of this.#residents.keys()) if (variable.isDisposed) this.#residents.delete(variable);
    return this.#locally(() =>
      [...this.#residents].flatMap(([variable, { known, assignments, fetched }]) =>
        fetched < assignments && !variable.placement!.hasEnded && variable.handle === known
          ? { variable, assignments }
          : [],
      ),
    );
  }

  async #valuesOf(behind: readonly Lag[]): Promise<Flattened[]> {
    if (behind.length === 0) return [];
    return this.#master.run({
      fetches: behind.map(({ variable }) => `${this.#residentOf(variable).home!.read}:0`),
    });
  }

  /** Gives local variables the cluster's values, as one update. */
  #adopt(behind: readonly Lag[], valueOf: (variable: Variable, index: number) => Tensor): void {
    const updateOf = ({ variable }: Lag, i: number): [Variable, Tensor] => [
      variable,
      onDevice(variable.placement!, () => valueOf(variable, i)),
    ];
    this.#locally(() => {
      scoped(() => assignAll(behind.map(updateOf)));
      for (const { variable, assignments } of behind) {
        const resident = Object.assign(this.#residentOf(variable), {
          known: variable.handle,
          fetched: assignments,
        });
        if (resident.assignments === assignments) variable.beforeUse = undefined;
      }
    });
  }

  /** Runs `work` on the local values as they are, unseen by the trace, tape or signal that a variable is used under. */
  #locally<T>(work: () => T): T {
    const outer = this.#fetchesOnUse;
    this.#fetchesOnUse = false;
    try {
      return withTracer(undefined, () => withRecorders([], () => underSignal(undefined, work)));
    } finally {
      this.#fetchesOnUse = outer;
    }
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  #residentOf(variable: Variable): Resident {
    if (!this.#residents.has(variable)) this.#residents.set(variable, { assignments: 0, fetched: 0 });
    return this.#residents.get(variable)!;
  }

  /** What is placed on no task goes to the first. */
  #taskOf(device: string | undefined): string {
    const task = device?.startsWith('/') ? this.#tasks.get(device as TaskName) : [...this.#tasks.values()][0];
    if (task) return task;
    throw new GradwireError(
      'NOT_FOUND',
      `the cluster has no task ${device}, only ${show([...this.#tasks.keys()])}`,
    );
  }

  /** Brings the cluster the variables that it lacks, and those that have been assigned here. */
  #send(variables: readonly Variable[]): Promise<void> {
    const changed = variables.filter((variable) => variable.handle !== this.#residentOf(variable).known);
    const values = changed.map(literalOf);
    const residents = changed.map((variable): Resident => {
      const resident = this.#residentOf(variable);
      return Object.assign(resident, { known: variable.handle, fetched: resident.assignments });
    });
    const send = async (): Promise<void> => {
      const added = changed.flatMap((variable, i) =>
        residents[i].home
          ? []
          : [[residents[i], ...this.#graphs.ofVariable(variable, residents[i].task)] as const],
      );
      if (added.length > 0) await this.#master.extend({ nodes: added.flatMap(([, , nodes]) => nodes) });
      for (const [resident, home] of added) resident.home = home;
      const literals = await Promise.all(values);
      const feeds = new Map(residents.map(({ home }, i) => [home!.feed, literals[i]]));
      if (feeds.size > 0)
        await this.#master.run({ feeds, targets: residents.map(({ home }) => home!.assign) });
    };
    return this.#inTurn(() =>
      send().catch((error) => {
        for (const resident of residents) resident.known = undefined;
        throw error;
      }),
    );
  }

  #entryOf(name: string, traced: TracedFunction, variables: readonly Variable[]): Promise<FunctionNodes> {
    if (this.#entries.has(traced)) return this.#entries.get(traced)!;
    const handles = traced.captures.filter((capture) => capture instanceof Handle);
    const [constants] = tidy(() => [handles.map((handle) => literalOf(new Tensor(handle)))]);
    const entry = this.#inTurn(async () => {
      const values = new Map(
        (await Promise.all(constants)).map(({ data }, i) => [handles[i], data as TensorData[DType]]),
      );
      const homes = new Map(variables.map((variable) => [variable, this.#residentOf(variable).home!]));
      const [entry, graph] = this.#graphs.ofFunction(name, traced, homes, values);
      await this.#master.extend(graph);
      return entry;
    });
    this.#entries.set(traced, entry);
    entry.catch(() => this.#entries.delete(traced));
    return entry;
  }
}
