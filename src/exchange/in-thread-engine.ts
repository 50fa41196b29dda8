// The engine for the caller's own thread. Its calls are direct, so they can carry a GPUBuffer, which no message can.

import { backendsOf } from '../devices/backends.js';
import type { PooledBuffer } from '../devices/webgpu/buffer-pool.js';
import { navigatorGpu } from '../devices/webgpu/navigator.js';
import { sharedBackend, type BufferLoan } from '../devices/webgpu/shared-device.js';
import { SplitBuffer } from '../devices/webgpu/split-buffer.js';
import type { Program, Reply } from '../protocol/program.js';
import { GradwireError } from '../protocol/status.js';
import { Executor, reply } from '../worker/executor.js';

export class InThreadEngine extends Executor {
  readonly #loans = new Set<BufferLoan>();

  constructor(readonly gpuDevice?: GPUDevice) {
    super((loadPack) => ({
      // A page's thread may not wait for a pool.
      ...backendsOf(navigatorGpu, { cores: 1, canShare: false })(loadPack),
      ...(gpuDevice && { webgpu: sharedBackend(gpuDevice, loadPack) }),
    }));
  }

  /** Kernels may read the first `bytes` of the buffer, or all of it if it is shorter. */
  loanOf(buffer: GPUBuffer, bytes: number, onRelease: () => void): BufferLoan {
    // What the user's function throws must not end the engine.
    const loan = {
      buffer,
      bytes,
      giveBack: (): void => void (this.#loans.delete(loan) && queueMicrotask(onRelease)),
    };
    this.#loans.add(loan);
    return loan;
  }

  /** For the engine's end, when some loans may never have reached the device. */
  returnLoans(): void {
    for (const { giveBack } of this.#loans) giveBack();
  }

  /** Runs the program, then gives the buffer of one value. */
  lend(program: Program, id: number): Promise<Reply<GPUBuffer>> {
    const bufferOf = async (memory: PooledBuffer): Promise<GPUBuffer> => {
      if (memory instanceof SplitBuffer)
        throw new GradwireError('RESOURCE_EXHAUSTED', 'the tensor is too large for one buffer');
      return memory.buffer!;
    };
    return reply(this.fetch(program, id, (_, memory) => ({ data: bufferOf(memory as PooledBuffer) })));
  }
}
