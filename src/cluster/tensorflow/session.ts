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
import { storedValuesOf } from '../../models/tensorflow/export/captures.js';
import type { TaskName } from '../../protocol/devices.js';
import type { DeviceArray } from '../../protocol/dtype.js';
import { GradwireError, show } from '../../protocol/status.js';
import type { TracedFunction } from '../../trace/traced-function.js';
import { uploadLater } from '../upload-later.js';
import { Graphs, type FunctionNodes, type VariableNodes } from './graphs.js';
import type { Master } from './master.js';

interface VariableState {
  nodes?: VariableNodes;
  task?: TaskName;
  /** The local value that was last sent or fetched. If the variable holds another, that is newer than the cluster's. */
  known?: Handle;
  /** How many calls have assigned it there, and how many of those the local value has caught up with. */
  assignments: number;
  fetched: number;
}

/** A variable whose newest value is on the cluster, and how many calls had assigned it by then. */
interface StaleVariable {
  readonly variable: Variable;
  readonly assignments: number;
}

/** Starts to read now. The failure of a read that nobody awaits, after an earlier one has failed, is dropped. */
function literalOf(x: Tensor): Promise<Literal> {
  const literal = storedValuesOf(x).then((data) => ({ type: x.dtype, shape: x.shape, data }));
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
  readonly #states = new Map<Variable, VariableState>();
  readonly #entries = new WeakMap<TracedFunction, Promise<FunctionNodes>>();
  #last: Promise<unknown> = Promise.resolve();
  #fetchesOnUse = true;

  constructor(master: Master, tasks: ReadonlyMap<TaskName, string>) {
    [this.#master, this.#tasks] = [master, tasks];
  }

  place(variables: readonly Variable[], task: TaskName): void {
    const wanted = this.#taskOf(task);
    const settled = variables.find((variable) => {
      const state = this.#states.get(variable);
      return state?.known && this.#taskOf(state.task) !== wanted;
    });
    if (settled)
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `${settled.name ?? `a ${settled.toString()}`} is on another task. Place it before its first use`,
      );
    for (const variable of variables) this.#stateOf(variable).task = task;
  }

  /** It starts to read the arguments and the variables at once, so the caller may then change them. */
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
      this.#stateOf(variable).assignments++;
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
    const stale = this.#stale();
    return this.#inTurn(async () => {
      const values = await this.#valuesOf(stale);
      // A variable that was used in the meantime has fetched a newer value.
      const stillStale = new Set(this.#stale().map(({ variable }) => variable));
      const isNewer = ({ variable, assignments }: StaleVariable): boolean =>
        stillStale.has(variable) && this.#stateOf(variable).fetched < assignments;
      const valueOf = new Map(stale.map(({ variable }, i) => [variable, values[i]]));
      this.#adopt(stale.filter(isNewer), (variable) => upload(valueOf.get(variable)!));
    });
  }

  /** Closing frees the variables on the tasks, so their values are fetched first. */
  async close(): Promise<void> {
    try {
      if (!this.#master.ending) await this.fetch();
    } finally {
      await this.#inTurn(() => this.#master.close());
      for (const variable of this.#states.keys())
        if (variable.beforeUse === this.#fetchForUse) variable.beforeUse = undefined;
    }
  }

  /** Fetches without waiting: the local engine's later calls wait for the bytes, and fail if the fetch does. */
  readonly #fetchForUse = (): void => {
    if (!this.#fetchesOnUse || this.#master.ending) return;
    const stale = this.#stale();
    if (stale.length === 0) return;
    const values = this.#inTurn(() => this.#valuesOf(stale));
    this.#adopt(stale, (variable, i) => {
      const data = values.then((all) => all[i].data);
      return new Tensor(uploadLater(variable, data, variable.placement!));
    });
  };

  #stale(): StaleVariable[] {
    for (const variable of this.#states.keys()) if (variable.isDisposed) this.#states.delete(variable);
    return this.#locally(() =>
      [...this.#states].flatMap(([variable, { known, assignments, fetched }]) =>
        fetched < assignments && !variable.placement!.hasEnded && variable.handle === known
          ? { variable, assignments }
          : [],
      ),
    );
  }

  async #valuesOf(stale: readonly StaleVariable[]): Promise<Flattened[]> {
    if (stale.length === 0) return [];
    return this.#master.run({
      fetches: stale.map(({ variable }) => `${this.#stateOf(variable).nodes!.read}:0`),
    });
  }

  /** Gives local variables the cluster's values, as one update. */
  #adopt(stale: readonly StaleVariable[], valueOf: (variable: Variable, index: number) => Tensor): void {
    const updateOf = ({ variable }: StaleVariable, i: number): [Variable, Tensor] => [
      variable,
      onDevice(variable.placement!, () => valueOf(variable, i)),
    ];
    this.#locally(() => {
      scoped(() => assignAll(stale.map(updateOf)));
      for (const { variable, assignments } of stale) {
        const state = Object.assign(this.#stateOf(variable), {
          known: variable.handle,
          fetched: assignments,
        });
        if (state.assignments === assignments) variable.beforeUse = undefined;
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

  #stateOf(variable: Variable): VariableState {
    if (!this.#states.has(variable)) this.#states.set(variable, { assignments: 0, fetched: 0 });
    return this.#states.get(variable)!;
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

  /** Sends the variables that the cluster lacks, and those that have been assigned here. */
  #send(variables: readonly Variable[]): Promise<void> {
    const changed = variables.filter((variable) => variable.handle !== this.#stateOf(variable).known);
    const values = changed.map(literalOf);
    const states = changed.map((variable): VariableState => {
      const state = this.#stateOf(variable);
      return Object.assign(state, { known: variable.handle, fetched: state.assignments });
    });
    const send = async (): Promise<void> => {
      const added = changed.flatMap((variable, i) =>
        states[i].nodes ? [] : [[states[i], ...this.#graphs.ofVariable(variable, states[i].task)] as const],
      );
      if (added.length > 0) await this.#master.extend({ nodes: added.flatMap(([, , nodes]) => nodes) });
      for (const [state, nodes] of added) state.nodes = nodes;
      const literals = await Promise.all(values);
      const feeds = new Map(states.map(({ nodes }, i) => [nodes!.feed, literals[i]]));
      if (feeds.size > 0)
        await this.#master.run({ feeds, targets: states.map(({ nodes }) => nodes!.assign) });
    };
    return this.#inTurn(() =>
      send().catch((error) => {
        for (const state of states) state.known = undefined;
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
        (await Promise.all(constants)).map(({ data }, i) => [handles[i], data as DeviceArray]),
      );
      const variableNodes = new Map(variables.map((variable) => [variable, this.#stateOf(variable).nodes!]));
      const [entry, graph] = this.#graphs.ofFunction(name, traced, variableNodes, values);
      await this.#master.extend(graph);
      return entry;
    });
    this.#entries.set(traced, entry);
    entry.catch(() => this.#entries.delete(traced));
    return entry;
  }
}
