// One start of the engine, as the page sees it: a worker, the commands on their way to it, and its handles.

import { transfer, wrap, type Endpoint } from 'comlink';
import type { DeviceOptions, Engine, EngineInfo, Program, Reply, Stats } from '../protocol/program.js';
import { errorOf, GradwireError, type Status } from '../protocol/status.js';
import { CommandBuffer } from './command-buffer.js';
import type { Handle } from './handle.js';
import { Ledger } from './ledger.js';

/** What a host knows about its kind of worker. */
export interface Thread {
  readonly endpoint: Endpoint;
  /** Resolves if the worker fails to load or dies, which comlink would never notice. */
  readonly failure: Promise<Status>;
  /** Says whether a call is waiting, for hosts where that keeps the process alive. */
  setBusy?(isBusy: boolean): void;
  /** Has `close` called, and waits for the flag that it is given, if the process exits first. */
  onExit?(close: (done: Int32Array) => void): void;
  terminate(): void;
}

export class Connection {
  readonly commands = new CommandBuffer(() => this.flush());
  readonly ledger = new Ledger((id) => this.commands.release(id, 'collected'));
  readonly started: Promise<EngineInfo>;
  /** Why the engine has ended, once it has. */
  ending?: Status;

  private readonly engine: Engine;
  private readonly waiting = new Set<(error: GradwireError) => void>();
  private messages = 0;
  private closed?: Promise<void>;

  constructor(
    private readonly thread: Thread,
    readonly options: DeviceOptions,
  ) {
    this.engine = wrap<Engine>(thread.endpoint);
    this.started = this.call(() => this.engine.start(options));
    this.started.catch(({ code, message }: GradwireError) => this.close({ code, message }));
    void Promise.race([thread.failure, this.engine.lost()]).then((status) => this.close(status));
    thread.onExit?.((done) => void this.engine.close(done));
  }

  /** Throws if the engine has ended, and its values with it. */
  checkOpen(): void {
    if (!this.ending) return;
    const { code, message } = this.ending;
    if (code !== 'CANCELLED') throw new GradwireError(code, message);
    throw new GradwireError('FAILED_PRECONDITION', 'the tensor belongs to an engine that was shut down');
  }

  release(handle: Handle): void {
    this.ledger.remove(handle);
    this.commands.release(handle.id, 'released');
  }

  read(handle: Handle): Promise<ArrayBuffer> {
    this.messages++;
    return this.send((program) => this.engine.read(program, handle.id));
  }

  sync(): Promise<void> {
    this.messages++;
    return this.send((program) => this.engine.sync(program));
  }

  async stats(): Promise<Stats> {
    this.flush();
    const { messages } = this;
    return { ...(await this.call(() => this.engine.stats())), messages };
  }

  close(status: Status): Promise<void> {
    this.ending ??= status;
    for (const reject of this.waiting) reject(errorOf(this.ending));
    this.waiting.clear();
    return (this.closed ??= this.endThread());
  }

  private async endThread(): Promise<void> {
    this.thread.setBusy?.(true);
    await Promise.race([this.engine.close(), this.thread.failure]);
    this.thread.terminate();
  }

  private flush(): void {
    if (this.commands.isEmpty) return;
    if (this.commands.hasWork) this.messages++;
    // Whatever makes a batch fail also ends the engine, and is reported as that.
    this.send((program) => this.engine.run(program)).catch(() => {});
  }

  private send<T>(request: (program: Program) => Promise<Reply<T>>): Promise<T> {
    const { program, transfers } = this.commands.take();
    this.ledger.watchSurvivors();
    return this.call(() => request(transfer(program, transfers)));
  }

  private call<T>(request: () => Promise<Reply<T>>): Promise<T> {
    const { waiting, thread } = this;
    if (this.ending) return Promise.reject(errorOf(this.ending));
    return new Promise((resolve, reject) => {
      if (waiting.add(reject).size === 1) thread.setBusy?.(true);
      const settle = (reply: Reply<T>): void => {
        if (waiting.delete(reject) && waiting.size === 0) thread.setBusy?.(false);
        if ('value' in reply) resolve(reply.value);
        else reject(errorOf(reply.failure));
      };
      request().then(settle, (error) =>
        this.close({ code: 'INTERNAL', message: `a message was lost: ${error}` }),
      );
    });
  }
}
