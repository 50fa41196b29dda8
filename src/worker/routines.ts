// Runs routines: plans each once, and then only gives its storages memory. Calls, branches and loops are built on that.

import type { Attrs } from '../protocol/primitives.js';
import type { Routine, Running } from '../protocol/routines.js';
import { bytesOf } from '../protocol/shape.js';
import { statusOf } from '../protocol/status.js';
import { startingAt, type Stream } from '../protocol/stream.js';
import { MAX_STEPS_PER_SUBMIT, type Task } from './device.js';
import { hasFailed, settle, type Fault } from './faults.js';
import { Frame, mark, type Cell } from './frame.js';
import type { Run, Storage } from './plan.js';
import { Planner } from './planner.js';
import type { Runner } from './runner.js';
import { schedule, type Schedule, type Scheduled } from './schedule.js';

interface Compiled extends Schedule {
  readonly inputs: readonly Storage[];
  /** No two are the same, and each belongs to the caller. */
  readonly outputs: readonly Storage[];
}

/** Whoever is handed an owned cell must release it, or pass it on. */
interface Argument extends Cell {
  readonly isOwned: boolean;
}

const owned = (cell: Cell): Argument => ({ ...cell, isOwned: true });
const lent = (cell: Cell): Argument => ({ ...cell, isOwned: false });

/** A loop lets messages in this often, so that a shutdown can end it. */
const PAUSE_EVERY_MS = 200;

/** A loop of unknown length cannot reserve a part of the stream, so each of its turns has a key of its own. */
function streamOfTurn({ key, call }: Stream, turn: number): Stream {
  return { key: [key![1], Math.imul(key![0] ^ (turn + 1), 0x9e3779b1)], call };
}

export class Routines {
  readonly #compiled = new WeakMap<Routine, Compiled>();
  #lastPause = 0;
  readonly #runner: Runner;

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  /** Plans a routine and those inside it, and starts to compile their kernels. */
  tasksOf(routine: Routine): Task[] {
    return this.#compile(routine).segments.flatMap(({ entries: [{ step }], tasks }) =>
      step.kind === 'run' ? step.node.attrs.routines.flatMap((inner) => this.tasksOf(inner)) : tasks,
    );
  }

  async run({ step, ending }: Scheduled<Run>, frame: Frame): Promise<void> {
    const { node, reads, writes } = step;
    const uses = new Map<Storage, number>();
    for (const storage of reads) uses.set(storage, (uses.get(storage) ?? 0) + 1);
    const handedOver = new Set(ending.filter((storage) => uses.get(storage) === 1));
    const args = reads.map((storage) => (handedOver.has(storage) ? owned : lent)(frame.cellOf(storage)));
    const stream = frame.stream ? startingAt(frame.stream, node.attrs.stream) : node.attrs.stream;
    const cells = await this.#start(step, args, stream);
    writes.forEach((storage, i) => frame.bind(storage, cells[i]));
    for (const storage of ending) if (!handedOver.has(storage)) this.#runner.release(frame.cellOf(storage));
  }

  #start({ node, writes }: Run, args: Argument[], stream: Stream): Promise<Cell[]> {
    switch (node.op) {
      case 'Call':
        return this.#invoke(node.attrs.routines[0], args, stream, node.label);
      case 'Cond':
        return this.#branch(node.attrs, args, stream, node.label);
      case 'While':
        return this.#repeat(node.attrs, args, stream, node.label);
      case 'Scan':
        return this.#scan(node.attrs, args, stream, node.label, writes);
    }
  }

  #compile(routine: Routine): Compiled {
    let compiled = this.#compiled.get(routine);
    if (!compiled) {
      const { device } = this.#runner;
      const { plan, ...storages } = new Planner(device.maxStorages, routine.fuses).planRoutine(routine);
      this.#compiled.set(routine, (compiled = { ...schedule(plan, device), ...storages }));
    }
    return compiled;
  }

  async #invoke(routine: Routine, args: readonly Argument[], stream: Stream, label: string): Promise<Cell[]> {
    const compiled = this.#compile(routine);
    const frame = new Frame(stream);
    const left = new Set(args);
    compiled.inputs.forEach((storage, i) => frame.bind(storage, args[i]));
    for (const i of routine.consumed) {
      left.delete(args[i]);
      if (!args[i].isOwned)
        frame.bind(compiled.inputs[i], await this.#copyOf(args[i], compiled.inputs[i].bytes, label));
    }
    await this.#runner.execute(compiled, frame);
    this.#releaseOwned(left);
    return compiled.outputs.map((storage) => frame.cellOf(storage));
  }

  async #branch(
    { routines }: Running,
    [predicate, ...args]: Argument[],
    stream: Stream,
    label: string,
  ): Promise<Cell[]> {
    const holds = await this.#decide(predicate, label);
    if (typeof holds === 'boolean') return this.#invoke(routines[holds ? 0 : 1], args, stream, label);
    this.#releaseOwned(args);
    return routines[0].results.map(() => failed(holds));
  }

  async #repeat(
    { routines: [test, body], carried }: Attrs<'While'>,
    args: Argument[],
    stream: Stream,
    label: string,
  ): Promise<Cell[]> {
    let state = await this.#takeOver(args, body, carried, label);
    const constants = args.slice(carried).map(lent);
    for (let turn = 0; ; turn++) {
      const own = streamOfTurn(stream, turn);
      const [predicate] = await this.#invoke(test, [...state.map(lent), ...constants], own, label);
      const holds = await this.#decide(owned(predicate), label);
      if (holds !== true) {
        for (const cell of state) mark(cell, holds || []);
        break;
      }
      state = await this.#invoke(body, [...state.map(owned), ...constants], own, label);
      await this.#pause();
    }
    this.#releaseOwned(args.slice(carried));
    return state;
  }

  async #scan(
    attrs: Attrs<'Scan'>,
    args: Argument[],
    stream: Stream,
    label: string,
    outputs: readonly Storage[],
  ): Promise<Cell[]> {
    const {
      routines: [body],
      carried,
      sliced,
      length,
      reverse,
      draws,
    } = attrs;
    let state = await this.#takeOver(args, body, carried, label);
    const constants = args.slice(carried + sliced).map(lent);
    const stacks: Cell[] = [];
    for (const { bytes } of outputs.slice(carried)) stacks.push(await this.#allocate(bytes, label));
    for (let turn = 0; turn < length; turn++) {
      const index = reverse ? length - 1 - turn : turn;
      const inputs = state.map(owned);
      for (let i = carried; i < carried + sliced; i++) {
        const bytes = bytesOf(body.inputs[i]);
        inputs.push(owned(await this.#copyOf(args[i], bytes, label, index * bytes)));
      }
      const own = { key: stream.key, call: stream.call + index * draws };
      const results = await this.#invoke(body, [...inputs, ...constants], own, label);
      state = results.slice(0, carried);
      results.slice(carried).forEach((result, i) => {
        const bytes = bytesOf(body.results[carried + i]);
        this.#copy(result, stacks[i], bytes, 0, index * bytes);
        this.#runner.release(result);
      });
      await this.#pause();
    }
    this.#releaseOwned(args.slice(carried));
    return [...state, ...stacks];
  }

  /** A loop's first state, which is its own even if the loop has no turn. */
  async #takeOver(args: readonly Argument[], body: Routine, carried: number, label: string): Promise<Cell[]> {
    const state: Cell[] = [];
    for (const [i, arg] of args.slice(0, carried).entries()) {
      state.push(arg.isOwned ? arg : await this.#copyOf(arg, bytesOf(body.inputs[i]), label));
    }
    return state;
  }

  /** Reads a predicate, or gives the failures that it depends on. Those stay unreported. */
  async #decide(predicate: Argument, label: string): Promise<boolean | readonly Fault[]> {
    const { memory, faults } = predicate;
    const read = hasFailed(faults) ? undefined : await this.#runner.device.read(memory!, 4);
    this.#releaseOwned([predicate]);
    this.#runner.submit();
    try {
      const [bytes] = await Promise.all([read?.data, settle(faults)]);
      return hasFailed(faults) ? faults : new Int32Array(bytes!)[0] !== 0;
    } catch (error) {
      return [this.#runner.faults.raise(label, statusOf(error))];
    }
  }

  async #allocate(bytes: number, label: string): Promise<Cell> {
    const { device, faults } = this.#runner;
    if (bytes === 0) return { faults: [] };
    this.#runner.makeRoom(Math.max(1 / MAX_STEPS_PER_SUBMIT, bytes / device.bytesPerSubmit));
    const memory = device.allocate(bytes);
    await device.ready([]);
    return { memory, faults: memory.failure ? [faults.raise(label, memory.failure)] : [] };
  }

  async #copyOf(source: Cell, bytes: number, label: string, offset = 0): Promise<Cell> {
    const cell = await this.#allocate(bytes, label);
    this.#copy(source, cell, bytes, offset, 0);
    return cell;
  }

  #copy(from: Cell, to: Cell, bytes: number, fromOffset: number, toOffset: number): void {
    mark(to, from.faults);
    if (bytes === 0 || from.memory!.failure || to.memory!.failure) return;
    this.#runner.device.copy(from.memory!, to.memory!, bytes, fromOffset, toOffset);
  }

  #releaseOwned(args: Iterable<Argument>): void {
    for (const arg of args) if (arg.isOwned) this.#runner.release(arg);
  }

  async #pause(): Promise<void> {
    if (performance.now() - this.#lastPause < PAUSE_EVERY_MS) return;
    await new Promise((resolve) => setTimeout(resolve));
    this.#lastPause = performance.now();
  }
}

const failed = (faults: readonly Fault[]): Cell => ({
  faults,
  memory: { failure: faults.find(({ failure }) => failure)!.failure },
});
