// The engine as the page sees it: one queue of programs, each planned and then run.

import { transfer } from 'comlink';
import type { Backends, Queued, Reader, Task } from '../devices/device.js';
import type {
  DeviceChoice,
  DeviceInfo,
  DeviceListing,
  DeviceName,
  DeviceOptions,
  EngineInfo,
} from '../protocol/devices.js';
import type { KernelTiming, StoredLayout } from '../protocol/monitoring.js';
import { nodesOf } from '../protocol/packing.js';
import type { PackLoader, PackName, Packs } from '../protocol/packs.js';
import type { Drawing, Picture } from '../protocol/picture.js';
import { decoded } from '../protocol/pixels.js';
import type { Routine } from '../protocol/primitives/routines.js';
import type { DeviceStats, Engine, Program, Progress, Reply } from '../protocol/program.js';
import { errorOf, statusOf, type Status } from '../protocol/status.js';
import { Deferred } from './deferred.js';
import { PackRequests } from './pack-requests.js';
import { Canvases, pictureReader } from './pictures.js';
import type { Goal } from './planner.js';
import { Printouts } from './printouts.js';
import { Registry } from './registry.js';
import { Router } from './router.js';

export async function reply<T>(work: Promise<T>): Promise<Reply<T>> {
  try {
    return { value: await work };
  } catch (error) {
    return { failure: statusOf(error) };
  }
}

async function progressPast(tasks: readonly Task[], before: number): Promise<Progress> {
  for (;;) {
    const pending = tasks.flatMap(({ compiling }) => compiling ?? []);
    const failure = tasks.find((task) => task.failure)?.failure;
    if (failure) throw errorOf(failure);
    const done = tasks.length - pending.length;
    if (done > before || pending.length === 0) return { done, total: tasks.length };
    await Promise.race(pending);
  }
}

export class Executor implements Engine {
  readonly #registry: Registry;
  readonly #router: Router;
  /** comlink starts a call without waiting for the one before, so each takes its turn here. */
  #queue: Promise<unknown> = Promise.resolve();
  /** The latest turn that opens, probes or closes a device. */
  #managing: Promise<unknown> = Promise.resolve();
  readonly #ended = new Deferred<Status>();
  #ending?: Status;
  readonly #reads = new Set<Promise<unknown>>();
  readonly #routines = new Map<number, Routine>();
  readonly #canvases = new Canvases();
  readonly #printouts = new Printouts();
  readonly #packs = new PackRequests();

  constructor(backendsWith: (loadPack: PackLoader) => Backends) {
    this.#registry = new Registry(backendsWith(this.#packs.load), (status) => this.stop(status));
    this.#router = new Router(this.#registry);
  }

  start(device: DeviceChoice, options: DeviceOptions): Promise<Reply<EngineInfo>> {
    return this.#manage(() => this.#registry.start(device, options));
  }

  async open(device: DeviceName, options: DeviceOptions): Promise<Reply<DeviceInfo>> {
    const result = await this.#manage(() => this.#registry.open(device, options));
    if ('failure' in result) return result;
    return 'code' in result.value ? { failure: result.value } : { value: result.value };
  }

  reset(device: DeviceName): Promise<Reply<void>> {
    const reads = [...this.#reads];
    return this.#manage(() => Promise.all(reads).then(() => this.#router.reset(device)));
  }

  list(): Promise<Reply<DeviceListing[]>> {
    return this.#manage(() => this.#registry.list());
  }

  nextWantedPack(): Promise<PackName> {
    return this.#packs.nextWanted();
  }

  async providePack(name: PackName, pack: Reply<Packs[PackName]>): Promise<void> {
    this.#packs.provide(name, pack);
  }

  run(program: Program): Promise<Reply<void>> {
    const running = this.#execute(program, {}).then(() =>
      this.#registry.laneOf(program.device)?.device.done(),
    );
    return this.#answer(
      program,
      running.then(() => undefined),
    );
  }

  async cancel(signal: number): Promise<void> {
    this.#registry.supervision.aborts.add(signal);
  }

  read(program: Program, id: number): Promise<Reply<ArrayBuffer>> {
    return this.#answer(program, this.fetch(program, id));
  }

  async readEach(reads: readonly [Program, number][]): Promise<Reply<ArrayBuffer>[]> {
    const replies = await Promise.all(reads.map((read) => this.read(...read)));
    return transfer(
      replies,
      replies.flatMap((each) => ('value' in each ? each.value : [])),
    );
  }

  draw(program: Program, id: number, drawing: Drawing): Promise<Reply<Picture | undefined>> {
    return this.#answer(
      program,
      this.#canvases.show(drawing, this.fetch(program, id, pictureReader(drawing))),
    );
  }

  async forgetCanvas(id: number): Promise<void> {
    this.#canvases.forget(id);
  }

  fetch<T = ArrayBuffer>(program: Program, id: number, reader?: Reader<T>): Promise<T> {
    const goal = { fetch: id, reader, reports: program.isSave ? 'all' : 'steps' } as const;
    const reading = this.#execute(program, goal).then(({ data }) => data!);
    const done: Promise<unknown> = reply(reading).then(() => this.#reads.delete(done));
    this.#reads.add(done);
    return reading;
  }

  sync(program: Program): Promise<Reply<void>> {
    // Earlier reads finish first, so a failure is reported by the read that needs it and not by this sync.
    const earlier = [...this.#reads, this.#execute(program, { sync: true })];
    const finishing = this.#inTurn(async () => {
      await Promise.allSettled(earlier);
      const failures = await Promise.all(this.#registry.lanes.map((lane) => lane.finish()));
      return failures.find(Boolean);
    });
    return this.#answer(
      program,
      finishing.then((failure) => failure && Promise.reject(errorOf(failure))),
    );
  }

  async compile(
    device: DeviceChoice,
    id: number,
    routines: readonly Routine[],
    done: number,
  ): Promise<Reply<Progress>> {
    const planning = this.#inTurn(async () =>
      this.#registry.laneOf(device).runner.routines.tasksOf(this.#routineOf(id, routines)),
    );
    return reply(planning.then((tasks) => progressPast(tasks, done)));
  }

  stats(device?: DeviceName): Promise<Reply<DeviceStats>> {
    const measure = async (): Promise<DeviceStats> => {
      const total = { deviceBytes: 0, peakDeviceBytes: 0, dispatches: 0, pipelinesCompiled: 0 };
      for (const lane of this.#registry.lanes) {
        if (device && lane !== this.#registry.laneOf(device)) continue;
        for (const [name, value] of Object.entries(lane.device.stats()))
          total[name as keyof DeviceStats] += value;
      }
      return total;
    };
    return reply(this.#inTurn(measure));
  }

  inspect(device: DeviceChoice, id: number): Promise<Reply<StoredLayout | undefined>> {
    const find = async (): Promise<StoredLayout | undefined> => {
      const operand = this.#registry.laneOf(device).planner.operandOf(id);
      return (
        operand && { strides: operand.strides, offset: operand.offset, bufferBytes: operand.storage.bytes }
      );
    };
    return reply(this.#inTurn(find));
  }

  profile(isOn: boolean): Promise<Reply<KernelTiming[]>> {
    const exchange = async (): Promise<KernelTiming[]> => {
      const { supervision } = this.#registry;
      const { timings = [] } = supervision;
      supervision.timings = isOn ? [] : undefined;
      return timings;
    };
    return reply(this.#inTurn(exchange));
  }

  lost(): Promise<Status> {
    return this.#ended.promise;
  }

  async close(done?: Int32Array): Promise<void> {
    this.stop({ code: 'CANCELLED', message: 'the engine was shut down' });
    // While the page blocks on `done` it cannot send a pack, so nothing may wait for one.
    this.#packs.end(this.#ending!);
    await this.#managing;
    await Promise.all(this.#registry.lanes.map(({ device }) => device.close()));
    if (!done) return;
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  }

  /** The reply to a program. Its value is transferred. */
  async #answer<T extends Transferable | void>(program: Program, work: Promise<T>): Promise<Reply<T>> {
    const result = await reply(work);
    const printing = this.#printouts.takeUpTo(program);
    if (printing) result.printouts = await printing;
    if (program.wantsFigures) {
      result.figures = this.#registry.lanes.flatMap((lane) => lane.figures(this.#routines.size) ?? []);
    }
    return 'value' in result && result.value ? transfer(result, [result.value]) : result;
  }

  #execute<T>(program: Program, goal: Goal<T>): Promise<Partial<Queued<T>>> {
    for (const releases of program.earlier ?? []) void this.#execute(releases, {});
    return this.#inTurn(async () => {
      const nodes = nodesOf(program).map((node) => {
        if (node.op !== 'Call') return node.op === 'Upload' ? { ...node, attrs: decoded(node.attrs) } : node;
        const { attrs } = node;
        return { ...node, attrs: { ...attrs, routines: [this.#routineOf(attrs.id, attrs.routines)] } };
      });
      for (const id of program.forgotten) this.#routines.delete(id);
      const queued = await this.#router.run({ ...program, nodes }, goal);
      this.#printouts.add(program, this.#registry.supervision.printouts.splice(0));
      return queued;
    });
  }

  #routineOf(id: number, [given]: readonly Routine[]): Routine {
    if (given) this.#routines.set(id, given);
    return this.#routines.get(id)!;
  }

  #manage<T>(work: () => Promise<T>): Promise<Reply<T>> {
    return reply(
      this.#inTurn(() => {
        const result = work();
        this.#managing = reply(result);
        return result;
      }),
    );
  }

  /** Expected failures travel with the values. Anything that throws here leaves the state unknown, and so is fatal. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => {
      if (this.#ending) throw errorOf(this.#ending);
      return work();
    });
    this.#queue = result.catch((error) => this.stop(statusOf(error)));
    return result;
  }

  /** Ends the engine, and tells the page why. */
  stop(status: Status): void {
    this.#ended.resolve((this.#ending ??= status));
  }
}
