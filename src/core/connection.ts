// One start of the engine, as the page sees it: a worker, the commands on their way to it, and its devices.

import { transfer } from 'comlink';
import type {
  DeviceChoice,
  DeviceInfo,
  DeviceListing,
  DeviceName,
  DeviceOptions,
  EngineInfo,
} from '../protocol/devices.js';
import { packed } from '../protocol/packing.js';
import type { Drawing, Picture } from '../protocol/picture.js';
import type { Routine } from '../protocol/primitives/routines.js';
import type { Engine, Program, Progress, Reply, Stats } from '../protocol/program.js';
import { errorOf, GradwireError, type Status } from '../protocol/status.js';
import { CommandBuffer } from './command-buffer.js';
import { Device, type Request } from './device.js';
import type { InitOptions } from './engine-options.js';
import type { Handle } from './handle.js';
import { supplyPacks } from './packs.js';
import { placement } from './placement.js';
import { log } from './printing.js';
import { Reader } from './reader.js';
import { watchers } from './watchers.js';

/** What a host knows about its kind of worker. */
export interface Thread {
  readonly engine: Engine;
  /** Resolves if the worker fails to load or dies, which comlink would never notice. */
  readonly failure: Promise<Status>;
  /** A server validates each node, and so takes none that are packed. */
  readonly isServer?: boolean;
  /** Says whether a call is waiting, for hosts where that keeps the process alive. */
  setBusy?(isBusy: boolean): void;
  /** Calls `close` when the process exits. If that returns true, the exit waits until `done` is set. */
  onExit?(close: (done: Int32Array) => boolean): void;
  terminate(): void;
}

export const lossListeners = new Set<(error: GradwireError) => void>();

export class Connection {
  readonly commands = new CommandBuffer(() => this.#flush());
  devices: Device[];
  defaultName: DeviceChoice;
  /** The ops that have warned of a copy. */
  readonly warnings = new Set<string>();
  /** Why the engine has ended, once it has. */
  ending?: Status;
  /** The programs that have been sent and not yet answered, oldest first. */
  readonly unanswered = new Set<Program>();
  /** How many calls have failed for lack of memory. */
  shortages = 0;

  readonly started: Promise<EngineInfo>;
  readonly #deviceOptions: DeviceOptions;
  readonly #waiting = new Set<(error: GradwireError) => void>();
  #messages = 0;
  /** Only WebGPU must be wound down before its thread ends. */
  #mayUseGpu: boolean;
  #probes = 0;
  #closed?: Promise<void>;
  readonly #thread: Thread;
  readonly #reader: Reader;
  #gate?: Promise<void>;

  constructor(
    thread: Thread,
    readonly options: InitOptions,
  ) {
    this.#thread = thread;
    const { device = 'auto', mixedDevices: _policy, worker: _worker, ...deviceOptions } = options;
    const { engine } = thread;
    this.#reader = new Reader(engine);
    [this.defaultName, this.#deviceOptions, this.#mayUseGpu] = [device, deviceOptions, device !== 'cpu'];
    this.started = this.#call(() => engine.start(device, deviceOptions));
    this.devices = [new Device(this, device, this.started)];
    this.started.then(
      (info) => {
        this.defaultName = info.device;
        if (info.device === 'cpu' && this.devices.length === 1) this.#mayUseGpu = false;
      },
      ({ code, message }: GradwireError) => this.close({ code, message }),
    );
    void supplyPacks(engine);
    void Promise.race([thread.failure, engine.lost()]).then((status) => this.close(status));
    thread.onExit?.((done) => (this.#mayUseGpu || this.#probes > 0) && Boolean(engine.close(done)));
  }

  get engine(): Engine {
    return this.#reader.flushed();
  }

  /** The default device, once it runs. */
  async ready(): Promise<EngineInfo> {
    const { reason } = await this.started;
    return { ...(await this.deviceNamed('auto').opened), reason };
  }

  /** The device of that name, which is opened if it is not live yet. */
  deviceNamed(choice: Device['name']): Device {
    const name = choice === 'auto' ? this.defaultName : choice;
    return (
      placement.custom.get(name)?.(this) ??
      this.devices.find((device) => device.name === name) ??
      this.#open(name as DeviceName, this.#deviceOptions)
    );
  }

  async create(name: DeviceName, options: DeviceOptions): Promise<DeviceInfo> {
    await this.started;
    if (this.devices.some((device) => device.name === name && !device.ending)) {
      throw new GradwireError(
        'ALREADY_EXISTS',
        `the device ${name} is live. For other options, reset it first`,
      );
    }
    return this.#open(name, options).opened;
  }

  async reset(name: DeviceName): Promise<void> {
    if (this.defaultName === 'auto') await this.started;
    this.#flush();
    for (const device of this.devices) {
      if (device.name !== name) continue;
      device.ending = {
        code: 'FAILED_PRECONDITION',
        message: `the tensor belongs to the device ${name}, which was reset`,
      };
    }
    this.devices = this.devices.filter((device) => device.name !== name);
    await this.#call(() => this.engine.reset(name));
  }

  list(): Promise<DeviceListing[]> {
    this.#probes++;
    return this.#call(() => this.engine.list()).finally(() => this.#probes--);
  }

  /** Sends what is queued along with a request for one value. */
  fetch<T>(handle: Handle, request: Request<T>): Promise<T> {
    const { interceptor, name } = handle.device;
    if (interceptor) return interceptor.fetch(handle, request);
    this.commands.aimAt(name as DeviceChoice);
    this.#messages++;
    return this.#send((program) => request(program, handle.id));
  }

  /** A read for a save also rejects if an assignment that the value depends on was left out, and nothing has reported why. */
  read(handle: Handle, isSave?: boolean): Promise<ArrayBuffer> {
    return this.fetch(handle, (program, id) => this.#reader.read(Object.assign(program, { isSave }), id));
  }

  draw(handle: Handle, drawing: Drawing): Promise<Picture | undefined> {
    transfer(drawing, drawing.canvas ? [drawing.canvas] : []);
    return this.fetch(handle, (program, id) => this.engine.draw(program, id, drawing));
  }

  forgetCanvas(id: number): void {
    if (!this.ending) void this.engine.forgetCanvas(id);
  }

  compile(device: Device, id: number, routine: Routine, done: number): Promise<Progress> {
    const name = device.name as DeviceChoice;
    return this.ask((engine) => engine.compile(name, id, this.commands.unsent(id, routine), done));
  }

  /** Makes a call that follows all ops so far. */
  ask<T>(request: (engine: Engine) => Promise<Reply<T>>): Promise<T> {
    this.#flush();
    return this.#call(() => request(this.engine));
  }

  /** Keeps all later calls back, in their order, until `ready` resolves. */
  hold(ready: Promise<unknown>): void {
    this.#flush();
    this.#gate = Promise.all([this.#gate, ready]).then(() => {});
  }

  sync(): Promise<void> {
    this.#messages++;
    return this.#send((program) => this.engine.sync(program));
  }

  async stats(device?: DeviceName): Promise<Stats> {
    const [figures, messages] = [this.ask((engine) => engine.stats(device)), this.#messages];
    return { ...(await figures), messages };
  }

  close(status: Status): Promise<void> {
    if (!this.ending && status.code !== 'CANCELLED')
      for (const listener of lossListeners) queueMicrotask(() => listener(errorOf(status)));
    this.ending ??= status;
    for (const reject of this.#waiting) reject(errorOf(this.ending));
    this.#waiting.clear();
    return (this.#closed ??= this.#endThread());
  }

  #open(name: DeviceName, options: DeviceOptions): Device {
    this.#flush();
    placement.hasSeveral = true;
    this.#mayUseGpu ||= name === 'webgpu';
    const device = new Device(
      this,
      name,
      this.#call(() => this.engine.open(name, { ...this.#deviceOptions, ...options })),
    );
    this.devices = [...this.devices.filter((other) => other.name !== name), device];
    return device;
  }

  async #endThread(): Promise<void> {
    this.#thread.setBusy?.(true);
    if (this.#mayUseGpu || this.#probes > 0) await Promise.race([this.engine.close(), this.#thread.failure]);
    this.#thread.terminate();
  }

  #flush(): void {
    if (this.commands.isEmpty) return;
    if (this.commands.hasWork) this.#messages++;
    // Whatever makes a batch fail also ends the engine, and is reported as that.
    this.#send((program) => this.engine.run(program)).catch(() => {});
  }

  #send<T>(request: (program: Program) => Promise<Reply<T>>): Promise<T> {
    const { program, transfers } = this.commands.take();
    for (const { ledger } of this.devices) ledger.watchSurvivors();
    if (!this.ending) this.unanswered.add(program);
    return this.#call(async () => {
      const tell = watchers.sent?.(program);
      const reply = await request(transfer(this.#thread.isServer ? program : packed(program), transfers));
      this.unanswered.delete(program);
      tell?.(reply);
      return reply;
    });
  }

  #call<T>(request: () => Promise<Reply<T>>): Promise<T> {
    if (this.ending) return Promise.reject(errorOf(this.ending));
    return new Promise((resolve, reject) => {
      if (this.#waiting.add(reject).size === 1) this.#thread.setBusy?.(true);
      const settle = (reply: Reply<T>): void => {
        if (this.#waiting.delete(reject) && this.#waiting.size === 0) this.#thread.setBusy?.(false);
        reply.printouts?.forEach(log);
        if ('value' in reply) return resolve(reply.value);
        if (reply.failure.code === 'RESOURCE_EXHAUSTED') this.shortages++;
        reject(errorOf(reply.failure));
      };
      (this.#gate?.then(request) ?? request()).then(settle, (error) =>
        this.close({ code: 'INTERNAL', message: `a message was lost: ${error}` }),
      );
    });
  }
}
