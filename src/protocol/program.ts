// What crosses the thread boundary. All of it is plain data.

import type {
  DeviceChoice,
  DeviceInfo,
  DeviceListing,
  DeviceName,
  DeviceOptions,
  EngineInfo,
} from './devices.js';
import type { Figures, KernelTiming, StoredLayout } from './monitoring.js';
import type { PackName, Packs } from './packs.js';
import type { Drawing, Picture } from './picture.js';
import type { Attrs, Op } from './primitives/index.js';
import type { Routine } from './primitives/routines.js';
import type { Spec } from './shape.js';
import type { Status } from './status.js';

/** One use of a primitive. Values are named by ids that the page hands out and never reuses. */
export interface NodeOf<O extends Op> {
  readonly op: O;
  readonly attrs: Attrs<O>;
  readonly inputs: readonly number[];
  /** The id of the first output. Any others follow it. */
  readonly output: number;
  /** The public op that the user called, for error messages. See label.ts. */
  readonly label: string;
  /** The id of the abort signal that it was queued under, from 1 up. */
  readonly signal?: number;
}

export type Node<O extends Op = Op> = { [Each in O]: NodeOf<Each> }[O];

export interface Commands {
  readonly nodes: Node[];
  /** Values that the page let go of. Each is freed after its last use in `nodes`. */
  readonly released: number[];
  /** Values that the garbage collector found. When that happens is chance, so these never change a plan. */
  readonly collected: number[];
}

export interface Program extends Commands {
  /** Where the nodes run. What is released may lie on any device. */
  readonly device: DeviceChoice;
  /** Takes the place of `nodes` in a message. */
  readonly packedNodes?: readonly unknown[];
  /** The ids of the routines that will not be called after this program. */
  readonly forgotten: number[];
  /** Programs of releases alone, which waited for this one's message. They run first. */
  readonly earlier?: Program[];
  /** Has the reply carry each device's figures. */
  wantsFigures?: boolean;
  /** Its read is for a file, so it also reports a plain assignment that was left out. */
  isSave?: boolean;
}

/** What a `Print` found. */
export type Printout =
  (Spec & { readonly bytes: ArrayBuffer; readonly verbose: boolean }) | { readonly failure: Status };

/** The engine's own figures, since it started. */
export interface Stats {
  /** The bytes that the device holds now, its pool of idle buffers included. */
  readonly deviceBytes: number;
  readonly peakDeviceBytes: number;
  readonly dispatches: number;
  readonly pipelinesCompiled: number;
  /** The batches, reads and syncs that the page has sent, apart from those that only the garbage collector caused. */
  readonly messages: number;
}

export type DeviceStats = Omit<Stats, 'messages'>;

export interface Progress {
  readonly done: number;
  readonly total: number;
}

export type Reply<T> = ({ readonly value: T } | { readonly failure: Status }) & {
  figures?: Figures[];
  /** Those up to the end of its program that no earlier reply has carried. */
  printouts?: Printout[];
};

/** The worker's side of the connection. Calls take effect in the order in which they were sent. */
export interface Engine {
  start(device: DeviceChoice, options: DeviceOptions): Promise<Reply<EngineInfo>>;
  /** Makes another device live. If that fails, so does all that is placed on it. */
  open(device: DeviceName, options: DeviceOptions): Promise<Reply<DeviceInfo>>;
  reset(device: DeviceName): Promise<Reply<void>>;
  list(): Promise<Reply<DeviceListing[]>>;
  /** Resolves when the worker needs a pack of kernels, which only the page can import. */
  nextWantedPack(): Promise<PackName>;
  providePack(name: PackName, pack: Reply<Packs[PackName]>): Promise<void>;
  /** Resolves when the device has done the work. */
  run(program: Program): Promise<Reply<void>>;
  /** Takes effect at once, ahead of the calls that wait. */
  cancel(signal: number): Promise<void>;
  /** Runs the program, then gives the bytes of one value. */
  read(program: Program, id: number): Promise<Reply<ArrayBuffer>>;
  /** Several reads in one message. */
  readEach(reads: readonly [program: Program, id: number][]): Promise<Reply<ArrayBuffer>[]>;
  /** Runs the program, then shows a value that holds one int32 for each pixel. */
  draw(program: Program, id: number, drawing: Drawing): Promise<Reply<Picture | undefined>>;
  forgetCanvas(id: number): Promise<void>;
  /** Runs the program, waits for every device, and reports a failure that no read has reported. */
  sync(program: Program): Promise<Reply<void>>;
  /** Plans a routine, and waits until more than `done` of its kernels have compiled. Only a first call carries the routine. */
  compile(
    device: DeviceChoice,
    id: number,
    routines: readonly Routine[],
    done: number,
  ): Promise<Reply<Progress>>;
  stats(device?: DeviceName): Promise<Reply<DeviceStats>>;
  /** Gives nothing for a value that has not been computed into memory. */
  inspect(device: DeviceChoice, id: number): Promise<Reply<StoredLayout | undefined>>;
  /** Starts or stops timing each kernel, and gives the timings since the last call. */
  profile(isOn: boolean): Promise<Reply<KernelTiming[]>>;
  /** Resolves if a device is lost. */
  lost(): Promise<Status>;
  /** Ends the devices, and resolves when nothing is in flight. It then sets `done`, for a thread that blocks. */
  close(done?: Int32Array): Promise<void>;
}
