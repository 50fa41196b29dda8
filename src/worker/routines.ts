// Runs routines, which are the bodies of jitted functions, branches and loops. Each is planned once and replayed at
// every call.

import { MAX_STEPS_PER_SUBMIT, type Queued, type Task } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { runsRoutines, type Routine, type Running } from '../protocol/primitives/routines.js';
import type { Node } from '../protocol/program.js';
import { bytesOf } from '../protocol/shape.js';
import { ABORTED, statusOf } from '../protocol/status.js';
import { startingAt, type Stream } from '../protocol/stream.js';
import { copyBytes } from './copying.js';
import { hasFailed, settle, type Fault } from './faults.js';
import { Frame, mark, type Cell } from './frame.js';
import type { Run } from './plan.js';
import { Planner } from './planner.js';
import type { Runner } from './runner.js';
import { schedule, type Schedule, type Scheduled } from './schedule.js';

interface Compiled extends Schedule {
  readonly inputs: readonly Storage[];
  readonly outputs: readonly Storage[];
  /** Whether each output is also an earlier one, or an input that the caller keeps. */
  readonly isRepeat: readonly boolean[];
}

type Origin = Pick<Node, 'label' | 'signal'> & Pick<Running, 'isSilent'>;

/** Whoever is handed an owned cell must release it, or pass it on. */
interface Argument extends Cell {
  readonly isOwned: boolean;
}

const owned = (cell: Cell): Argument => ({ ...cell, isOwned: true });
const lent = (cell: Cell): Argument => ({ ...cell, isOwned: false });

/** A `whileLoop` cannot say how many random numbers it will draw, so each iteration gets a random key of its own. */
function streamOfTurn({ key, call }: Stream, turn: number): Stream {
  return { key: [key![1], Math.imul(key![0] ^ (turn + 1), 0x9e3779b1)], call };
}

const MOST_TURNS_PER_WAIT = 32;

export class Routines {
  readonly #compiled = new WeakMap<Routine, Compiled>();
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
    const { reads, writes } = step;
    const isSilent = frame.isSilent || step.node.attrs.isSilent;
    const node = { ...step.node, signal: frame.signal ?? step.node.signal, isSilent };
    const uses = new Map<Storage, number>();
    for (const storage of reads) uses.set(storage, (uses.get(storage) ?? 0) + 1);
    const handedOver = new Set(ending.filter((storage) => uses.get(storage) === 1));
    const args = reads.map((storage) => (handedOver.has(storage) ? owned : lent)(frame.cellOf(storage)));
    const stream = frame.stream ? startingAt(frame.stream, node.attrs.stream) : node.attrs.stream;
    let cells = await this.#start(node, writes, args, stream);
    // An aborted call is left alone, because its outputs include variables, which must keep their values.
    if (node.op !== 'Call' && this.#isAborted(node)) {
      this.#releaseOwned(cells.map(owned));
      const fault = this.#runner.faults.raise(node.label, ABORTED);
      cells = cells.map(() => failed([fault]));
    }
    writes.forEach((storage, i) => frame.bind(storage, cells[i]));
    for (const storage of ending)
      if (!handedOver.has(storage)) this.#runner.allocator.release(frame.cellOf(storage));
  }

  #isAborted({ signal }: Origin): boolean {
    return this.#runner.aborts.fired.has(signal);
  }

  #start(node: Run['node'], writes: readonly Storage[], args: Argument[], stream: Stream): Promise<Cell[]> {
    switch (node.op) {
      case 'Call':
        return this.#invoke(node.attrs.routines[0], args, stream, node);
      case 'Cond':
        return this.#branch(node.attrs, args, stream, node);
      case 'While':
        return this.#repeat(node.attrs, args, stream, node);
      case 'Scan':
        return this.#scan(node.attrs, args, stream, node, writes);
    }
  }

  #compile(routine: Routine): Compiled {
    let compiled = this.#compiled.get(routine);
    if (!compiled) {
      const { device } = this.#runner;
      const { plan, inputs, outputs } = new Planner(device.maxStorages, routine.fuses).planRoutine(routine);
      const taken = new Set(inputs);
      for (const i of routine.consumed) taken.delete(inputs[i]);
      const isRepeat = outputs.map((storage) => taken.size === taken.add(storage).size);
      this.#compiled.set(routine, (compiled = { ...schedule(plan, device), inputs, outputs, isRepeat }));
    }
    return compiled;
  }

  async #invoke(
    routine: Routine,
    args: readonly Argument[],
    stream: Stream,
    origin: Origin,
  ): Promise<Cell[]> {
    const compiled = this.#compile(routine);
    const frame = new Frame(stream, origin.signal, origin.isSilent);
    const left = new Set(args);
    compiled.inputs.forEach((storage, i) => frame.bind(storage, args[i]));
    for (const i of routine.consumed) {
      left.delete(args[i]);
      frame.bind(compiled.inputs[i], this.#takeOver(args[i]));
    }
    await this.#runner.execute(compiled, frame);
    const results = compiled.outputs.map((storage, i) =>
      compiled.isRepeat[i] ? this.#runner.allocator.share(frame.cellOf(storage)) : frame.cellOf(storage),
    );
    this.#releaseOwned(left);
    return results;
  }

  async #branch(
    { routines }: Running,
    [predicate, ...args]: Argument[],
    stream: Stream,
    origin: Origin,
  ): Promise<Cell[]> {
    const { data } = await this.#ask(predicate, origin.label);
    this.#runner.submit();
    const holds = await data;
    if (typeof holds === 'boolean') return this.#invoke(routines[holds ? 0 : 1], args, stream, origin);
    this.#releaseOwned(args);
    return routines[0].results.map(() => failed(holds));
  }

  async #repeat(
    { routines: [test, body], carried }: Attrs<'While'>,
    args: Argument[],
    stream: Stream,
    origin: Origin,
  ): Promise<Cell[]> {
    let state = args.slice(0, carried).map((arg) => this.#takeOver(arg));
    const constants = args.slice(carried).map(lent);
    const { faults } = this.#runner;
    const most = this.#turnsPerWait(test, body);
    let turn = 0;
    const run = (routine: Routine, inputs: Argument[]): Promise<Cell[]> =>
      this.#invoke(routine, [...inputs, ...constants], streamOfTurn(stream, turn), origin);
    // Some turns run before their conditions are known. Each keeps its state, in case it turns out to be the last.
    for (let count = 1; !this.#isAborted(origin); count = Math.min(2 * count, most), turn++) {
      const made: Fault[] = (faults.listed = []);
      const turns = [];
      for (; ; turn++) {
        const [predicate] = await run(test, state.map(lent));
        turns.push({ state, ...(await this.#ask(owned(predicate), origin.label)), faultCount: made.length });
        if (turns.length === count) break;
        state = await run(body, state.map(lent));
      }
      faults.listed = undefined;
      this.#runner.submit();
      const answers = await Promise.all(turns.map(({ data }) => data));
      const last = answers.findIndex((holds) => holds !== true);
      ({ state } = turns.at(last)!);
      for (const each of turns) if (each.state !== state) this.#releaseOwned(each.state.map(owned));
      if (last >= 0) {
        faults.dismiss(made.slice(turns[last].faultCount));
        for (const cell of state) mark(cell, (answers[last] as false | Fault[]) || []);
        break;
      }
      state = await run(body, state.map(owned));
      await this.#runner.aborts.pause();
    }
    this.#releaseOwned(args.slice(carried));
    return state;
  }

  async #scan(
    attrs: Attrs<'Scan'>,
    args: Argument[],
    stream: Stream,
    origin: Origin,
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
    let state = args.slice(0, carried).map((arg) => this.#takeOver(arg));
    const constants = args.slice(carried + sliced).map(lent);
    const stacks: Cell[] = [];
    for (const { bytes } of outputs.slice(carried)) stacks.push(await this.#allocate(bytes, origin.label));
    for (let turn = 0; turn < length && !this.#isAborted(origin); turn++) {
      const index = reverse ? length - 1 - turn : turn;
      const inputs = state.map(owned);
      for (let i = carried; i < carried + sliced; i++) {
        const bytes = bytesOf(body.inputs[i]);
        const slice = await this.#allocate(bytes, origin.label);
        await this.#copy(args[i], slice, bytes, index * bytes, 0);
        inputs.push(owned(slice));
      }
      const own = { key: stream.key, call: stream.call + index * draws };
      const results = await this.#invoke(body, [...inputs, ...constants], own, origin);
      state = results.slice(0, carried);
      for (const [i, result] of results.slice(carried).entries()) {
        const bytes = bytesOf(body.results[carried + i]);
        await this.#copy(result, stacks[i], bytes, 0, index * bytes);
        this.#runner.allocator.release(result);
      }
      await this.#runner.aborts.pause();
    }
    this.#releaseOwned(args.slice(carried));
    return [...state, ...stacks];
  }

  /**
   * A cell that the routine may overwrite and free. If it is shared, the kernel that writes to it copies it first.
   */
  #takeOver(arg: Argument): Cell {
    return arg.isOwned ? arg : this.#runner.allocator.share(arg);
  }

  /** As many turns of a loop as fill one submit. One that may print, or may never end, cannot be run on a guess. */
  #turnsPerWait(test: Routine, body: Routine): number {
    const { hasQueue, bytesPerSubmit } = this.#runner.device;
    const isHarmless = ({ op }: Node): boolean => !runsRoutines(op) && op !== 'Print' && op !== 'Custom';
    if (!hasQueue || !test.nodes.every(isHarmless) || !body.nodes.every(isHarmless)) return 1;
    // A state that is kept cannot be updated in place, so each turn may copy it. Copies get a quarter of the submit.
    let fullness = (body.results.reduce((total, spec) => total + bytesOf(spec), 0) * 4) / bytesPerSubmit;
    for (const routine of [test, body])
      for (const segment of this.#compile(routine).segments) fullness += segment.fullness;
    return Math.min(Math.max(Math.floor(1 / fullness), 1), MOST_TURNS_PER_WAIT);
  }

  /** Queues the read of a predicate. That gives its value, or the failures that it depends on, which stay unreported. */
  async #ask(predicate: Argument, label: string): Promise<Queued<boolean | readonly Fault[]>> {
    const { memory, faults } = predicate;
    const read = hasFailed(faults) ? undefined : await this.#runner.device.read(memory!, 1);
    this.#releaseOwned([predicate]);
    const data = Promise.all([read?.data, settle(faults)]).then(
      ([bytes]) => (hasFailed(faults) ? faults : new Uint8Array(bytes!)[0] !== 0),
      (error) => [this.#runner.faults.raise(label, statusOf(error))],
    );
    return { data };
  }

  async #allocate(bytes: number, label: string): Promise<Cell> {
    const { device, faults } = this.#runner;
    if (bytes === 0) return { faults: [] };
    this.#runner.makeRoom(Math.max(1 / MAX_STEPS_PER_SUBMIT, bytes / device.bytesPerSubmit));
    const memory = device.allocate(bytes);
    await device.ready([]);
    return { memory, faults: memory.failure ? [faults.raise(label, memory.failure)] : [] };
  }

  async #copy(from: Cell, to: Cell, bytes: number, fromOffset: number, toOffset: number): Promise<void> {
    mark(to, from.faults);
    if (bytes === 0 || from.memory!.failure || to.memory!.failure) return;
    await copyBytes(
      this.#runner.device,
      { memory: from.memory!, offset: fromOffset },
      { memory: to.memory!, offset: toOffset },
      bytes,
    );
  }

  #releaseOwned(args: Iterable<Argument>): void {
    for (const arg of args) if (arg.isOwned) this.#runner.allocator.release(arg);
  }
}

const failed = (faults: readonly Fault[]): Cell => ({
  faults,
  memory: { failure: faults.find(({ failure }) => failure)!.failure },
});
