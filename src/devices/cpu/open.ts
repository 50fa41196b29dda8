// Compiles the kernels, and starts the threads that share their memory.

import type { CpuInfo, DeviceOptions } from '../../protocol/devices.js';
import type { CpuKernels, PackLoader } from '../../protocol/packs.js';
import { GradwireError, messageOf } from '../../protocol/status.js';
import { TABLES_END, WORKSPACE_BYTES } from './assembly/codes.js';
import { BOARD_BYTES, Crew, instantiate, type Enlistment } from './crew.js';
import { CpuDevice } from './device.js';
import { Heap, PAGE_BYTES } from './heap.js';

/** A pool thread, which runs `serve`. */
export interface PoolThread {
  /** Rejects if it fails to start. */
  readonly ready: Promise<unknown>;
  terminate(): void;
}

/** What a kind of worker can do about threads. */
export interface Threading {
  readonly cores: number;
  readonly canShare: boolean;
  /** Needed only where it can share. */
  spawn?(enlistment: Enlistment): PoolThread;
}

/** Past this many, threads mostly wait for memory. */
const MOST_DEFAULT_THREADS = 16;
const LONGEST_START_MS = 10_000;

/** All that 32-bit addresses reach. Phones refuse to reserve so much. */
const RESERVATIONS = [65536, 32768, 16384, 4096];

/** The flags of a memory import that has a maximum and is shared. */
const SHARED_LIMITS = 3;

/** A module whose one function is `f32x4.relaxed_min` of its parameter and itself. */
// prettier-ignore
const RELAXED_SIMD_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 11, 1, 9, 0, 32, 0, 32, 0, 253, 141, 2, 11,
];

function binaryOf({ base64, limitsAt }: CpuKernels, isShared: boolean): Uint8Array<ArrayBuffer> {
  const binary = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  if (isShared) binary[limitsAt] = SHARED_LIMITS;
  return binary;
}

async function compile(binary: Uint8Array<ArrayBuffer>): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(binary);
  } catch (error) {
    const needs =
      "It needs WebAssembly SIMD, and under a Content Security Policy, script-src 'wasm-unsafe-eval'";
    throw new GradwireError('UNAVAILABLE', `the CPU device did not start. ${needs}: ${messageOf(error)}`);
  }
}

function reserve(bytes: number, shared: boolean): [WebAssembly.Memory, number] {
  for (const maximum of RESERVATIONS) {
    try {
      return [new WebAssembly.Memory({ initial: bytes / PAGE_BYTES, maximum, shared }), maximum * PAGE_BYTES];
    } catch {
      // The next is smaller.
    }
  }
  throw new GradwireError(
    'RESOURCE_EXHAUSTED',
    `the system has no room for the CPU device's first ${bytes} bytes`,
  );
}

/** The device works with however many start. In Chromium none does while its parent blocks, so each is awaited. */
async function startPool(enlistments: Enlistment[], threading: Threading): Promise<PoolThread[]> {
  let timer: ReturnType<typeof setTimeout>;
  const tooLate = new Promise((_, reject) => (timer = setTimeout(reject, LONGEST_START_MS)));
  const starts = enlistments.map(async (enlistment) => {
    const thread = threading.spawn!(enlistment);
    try {
      await Promise.race([thread.ready, tooLate]);
      return [thread];
    } catch {
      thread.terminate();
      return [];
    }
  });
  const outcomes = await Promise.allSettled(starts);
  clearTimeout(timer!);
  return outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? outcome.value : []));
}

export const threadsFor = (options: DeviceOptions, { canShare, cores }: Threading): number =>
  canShare ? (options.threads ?? Math.min(cores, MOST_DEFAULT_THREADS)) : 1;

export async function openCpu(
  loadPack: PackLoader,
  options: DeviceOptions,
  threading: Threading,
): Promise<CpuDevice> {
  const wanted = threadsFor(options, threading);
  const workspaceOf = (thread: number): number => TABLES_END + thread * WORKSPACE_BYTES;
  const heapStart = workspaceOf(wanted);
  const relaxedSimd = WebAssembly.validate(Uint8Array.from(RELAXED_SIMD_PROBE));
  const module = await compile(binaryOf(await loadPack(relaxedSimd ? 'cpu' : 'plain-cpu'), wanted > 1));
  const [memory, reserved] = reserve(heapStart + PAGE_BYTES, wanted > 1);
  const exports = await instantiate({ module, memory, workspace: workspaceOf(0) });
  exports.fillTables();

  const board = wanted > 1 ? new SharedArrayBuffer(BOARD_BYTES) : undefined;
  const enlist = (_: unknown, i: number): Enlistment => ({
    module,
    memory,
    board: board!,
    workspace: workspaceOf(i + 1),
  });
  const pool = await startPool(Array.from({ length: wanted - 1 }, enlist), threading);

  const maxTensorBytes = reserved - heapStart - PAGE_BYTES;
  const info: CpuInfo = { device: 'cpu', threads: 1 + pool.length, relaxedSimd, maxTensorBytes };
  const budget = Math.min(options.memoryBudget ?? Infinity, maxTensorBytes);
  const heap = new Heap(memory, heapStart, budget);
  const stop = (): void => pool.forEach((thread) => thread.terminate());
  const crew = board && new Crew({ board, memory }, exports);
  const loadScience = async (): Promise<void> => {
    const binary = binaryOf(await loadPack('science-cpu'), wanted > 1);
    const instance = await WebAssembly.instantiate(await compile(binary), { env: { memory } });
    crew?.share(binary);
    Object.assign(exports, instance.exports);
  };
  return new CpuDevice(info, {
    memory,
    exports,
    heap,
    budget,
    crew,
    loadScience,
    stop,
  });
}
