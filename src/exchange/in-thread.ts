// Wires the page's side to an engine in the same thread. It is the one module that imports both.

import type { Connection, Thread } from '../core/connection.js';
import { connect, init, running } from '../core/engine.js';
import { initOptionsOf, type InitOptions } from '../core/engine-options.js';
import { checking } from '../core/naming-errors.js';
import { optionsOf } from '../protocol/arguments.js';
import type { EngineInfo } from '../protocol/devices.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { InThreadEngine } from './in-thread-engine.js';

export interface InThreadOptions extends Omit<InitOptions, 'worker' | 'threads'> {
  /** The device to compute on, which stays yours. With it, the default device is `'webgpu'`. */
  readonly gpuDevice?: GPUDevice;
}

export interface Sharing {
  readonly connection: Connection;
  readonly engine: InThreadEngine;
  readonly gpuDevice: GPUDevice;
}

export function sharing(): Sharing {
  const connection = running();
  const engine = connection?.engine;
  if (connection && engine instanceof InThreadEngine && engine.gpuDevice)
    return { connection, engine, gpuDevice: engine.gpuDevice };
  throw new GradwireError(
    'FAILED_PRECONDITION',
    'the engine does not run on a GPUDevice of yours. Call initInThread({ gpuDevice }) before any op',
  );
}

function threadOf(engine: InThreadEngine): Thread {
  return { engine, failure: new Promise(() => {}), terminate: () => engine.returnLoans() };
}

const OPTIONS = ['device', 'mixedDevices', 'powerPreference', 'limits', 'kernels', 'memoryBudget'] as const;

/** Like `init`, but the engine runs in the caller's thread, and no worker is started. */
export async function initInThread(options?: InThreadOptions | null): Promise<EngineInfo> {
  return init(
    checking('initInThread', () => {
      const { gpuDevice, ...rest } = optionsOf(options, ['gpuDevice', ...OPTIONS]);
      if (gpuDevice && typeof gpuDevice.createBuffer !== 'function')
        throw invalid(`gpuDevice must be a GPUDevice, not ${show(gpuDevice)}`);
      const wanted = initOptionsOf(rest);
      const checked =
        gpuDevice && (wanted.device ?? 'auto') === 'auto' ? { ...wanted, device: 'webgpu' as const } : wanted;
      const { engine } = connect(checked, () => threadOf(new InThreadEngine(gpuDevice)));
      if (engine instanceof InThreadEngine && (!gpuDevice || engine.gpuDevice === gpuDevice)) return checked;
      const where = engine instanceof InThreadEngine ? 'on another GPUDevice' : 'in a worker';
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `the engine already runs ${where}. Call this before any op, or shutdown first`,
      );
    }),
  );
}
