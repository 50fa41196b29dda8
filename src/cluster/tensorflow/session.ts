// Runs traces on a master, one call after another, and keeps track of where each variable's newest value is.

import { reserveDraws } from '../../core/draws.js';
import { Handle } from '../../core/handle.js';
import { upload } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import { scoped } from '../../core/scope.js';
import { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import type { Flattened } from '../../core/values.js';
import { assignAll, Variable } from '../../core/variable.js';
import type { Literal } from '../../io/export/block.js';
import type { TaskName } from '../../protocol/devices.js';
import { GradwireError, show } from '../../protocol/status.js';
import type { TracedFunction } from '../../trace/traced-function.js';
import { Graphs, type Entry, type Home } from './graphs.js';
import type { Master } from './master.js';

interface Resident {
  home?: Home;
  task?: TaskName;
  /** The local value that the cluster started from, or gave. Any other is newer than the cluster's. */
  known?: Handle;
  /** How often it has been sent. */
  sends: number;
  isAssignedThere?: boolean;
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
  readonly #entries = new WeakMap<TracedFunction, Promise<Entry>>();
  #last: Promise<unknown> = Promise.resolve();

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
    const variables = traced.captures.filter((capture) => capture instanceof Variable);
    const steps = [this.#send(variables), this.#entryOf(name, traced, variables)] as const;
    const { key, call } = reserveDraws(traced.body.draws);
    const values = args.map(literalOf);
    for (const variable of traced.assigned) this.#residentOf(variable).isAssignedThere = true;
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
    for (const variable of this.#residents.keys()) if (variable.isDisposed) this.#residents.delete(variable);
    const isBehind = ([variable, { known, isAssignedThere }]: [Variable, Resident]): boolean =>
      Boolean(isAssignedThere) && !variable.isDisposed && variable.handle === known;
    const behind = [...this.#residents].filter(isBehind);
    const sent = behind.map(([, resident]) => resident.sends);
    return this.#inTurn(async () => {
      if (behind.length === 0) return;
      const values = await this.#master.run({ fetches: behind.map(([, { home }]) => `${home!.read}:0`) });
      // What was assigned here in the meantime is newer.
      const updates = behind.flatMap((each, i) =>
        isBehind(each) && each[1].sends === sent[i] ? [[each[0], values[i]] as const] : [],
      );
      scoped(() =>
        assignAll(
          updates.map(([variable, value]) => [
            variable,
            onDevice(variable.handle.device, () => upload(value)),
          ]),
        ),
      );
      for (const [variable] of updates) this.#residentOf(variable).known = variable.handle;
    });
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#master.close());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  #residentOf(variable: Variable): Resident {
    if (!this.#residents.has(variable)) this.#residents.set(variable, { sends: 0 });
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
      return Object.assign(resident, { known: variable.handle, sends: resident.sends + 1 });
    });
    const send = async (): Promise<void> => {
      const added = changed.flatMap((variable, i) =>
        residents[i].home
          ? []
          : [[residents[i], ...this.#graphs.ofVariable(variable, residents[i].task)] as const],
      );
      if (added.length > 0) await this.#master.extend({ nodes: added.flatMap(([, , { nodes }]) => nodes!) });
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

  #entryOf(name: string, traced: TracedFunction, variables: readonly Variable[]): Promise<Entry> {
    if (this.#entries.has(traced)) return this.#entries.get(traced)!;
    const handles = traced.captures.filter((capture) => capture instanceof Handle);
    const [constants] = tidy(() => [handles.map((handle) => literalOf(new Tensor(handle)))]);
    const entry = this.#inTurn(async () => {
      const contents = new Map(
        (await Promise.all(constants)).map(({ data }, i) => [handles[i], data as Float32Array]),
      );
      const homes = new Map(variables.map((variable) => [variable, this.#residentOf(variable).home!]));
      const [entry, graph] = this.#graphs.ofFunction(name, traced, homes, contents);
      await this.#master.extend(graph);
      return entry;
    });
    this.#entries.set(traced, entry);
    entry.catch(() => this.#entries.delete(traced));
    return entry;
  }
}
