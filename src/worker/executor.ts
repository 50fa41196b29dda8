// The engine as the page sees it: one queue of programs, each planned and then run.

import { transfer } from 'comlink';
import type { DeviceOptions, Engine, EngineInfo, Program, Reply, Stats } from '../protocol/program.js';
import { errorOf, statusOf, type Status } from '../protocol/status.js';
import type { Device } from './device.js';
import { Planner, type Goal } from './planner.js';
import { Runner } from './runner.js';

interface Running {
  readonly device: Device;
  readonly planner: Planner;
  readonly runner: Runner;
}

async function reply<T>(work: Promise<T>): Promise<Reply<T>> {
  try {
    return { value: await work };
  } catch (error) {
    return { failure: statusOf(error) };
  }
}

export class Executor implements Engine {
  /** comlink starts a call without waiting for the one before, so each takes its turn here. */
  private queue!: Promise<Running>;
  private started?: Promise<Running>;
  private end!: (status: Status) => void;
  private readonly ended = new Promise<Status>((resolve) => (this.end = resolve));
  private ending?: Status;
  private readonly reads = new Set<Promise<unknown>>();

  constructor(private readonly openDevice: (options: DeviceOptions) => Promise<Device>) {}

  start(options: DeviceOptions): Promise<Reply<EngineInfo>> {
    this.queue = this.started = this.openDevice(options).then((device) => {
      void device.lost.then((status) => this.stop(status));
      return { device, planner: new Planner(device.maxStorages), runner: new Runner(device) };
    });
    return reply(this.started.then(({ device }) => device.info));
  }

  run(program: Program): Promise<Reply<void>> {
    return reply(this.execute(program, {}).then(() => undefined));
  }

  async read(program: Program, id: number): Promise<Reply<ArrayBuffer>> {
    const reading = reply(this.execute(program, { fetch: id }).then(({ data }) => data!));
    this.reads.add(reading);
    const result = await reading;
    this.reads.delete(reading);
    return 'value' in result ? transfer(result, [result.value]) : result;
  }

  sync(program: Program): Promise<Reply<void>> {
    // A read that began earlier has the first claim on the failure that it meets.
    const earlier = [...this.reads, this.execute(program, { sync: true })];
    const finishing = this.inTurn(async ({ runner }) => {
      await Promise.allSettled(earlier);
      return runner.finish();
    });
    return reply(
      finishing.then((failure) => {
        if (failure) throw errorOf(failure);
      }),
    );
  }

  stats(): Promise<Reply<Omit<Stats, 'messages'>>> {
    return reply(this.inTurn(({ device }) => Promise.resolve(device.stats())));
  }

  lost(): Promise<Status> {
    return this.ended;
  }

  async close(done?: Int32Array): Promise<void> {
    this.stop({ code: 'CANCELLED', message: 'the engine was shut down' });
    const running = await this.started?.catch(() => undefined);
    await running?.device.close();
    if (!done) return;
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  }

  private execute(program: Program, goal: Goal): Promise<{ data?: Promise<ArrayBuffer> }> {
    return this.inTurn(({ planner, runner }) => runner.run(planner.plan(program, goal)));
  }

  /** Expected failures travel with the values. Anything that throws here leaves the state unknown, and so is fatal. */
  private inTurn<T>(work: (running: Running) => Promise<T>): Promise<T> {
    const before = this.queue;
    const result = before.then((running) => {
      if (this.ending) throw errorOf(this.ending);
      return work(running);
    });
    this.queue = result.then(
      () => before,
      (error) => {
        this.stop(statusOf(error));
        return before;
      },
    );
    // A failed start reaches every caller through its own result.
    this.queue.catch(() => {});
    return result;
  }

  private stop(status: Status): void {
    this.end((this.ending ??= status));
  }
}
