// GPUBuffers in and out with no copy, for an engine on the caller's own GPUDevice.

import type { Connection } from '../core/connection.js';
import { dispatch, enqueue, unpacked, withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import type { Handle } from '../core/handle.js';
import { op } from '../core/op.js';
import { asTensor, constant, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { checkFunction, dtypeOf, optionsOf } from '../protocol/arguments.js';
import { bytesPerElement, isBool, type DType } from '../protocol/dtype.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { sharing, type Sharing } from './in-thread.js';
import { describe, locate, type Described, type Layout } from './layout.js';

export interface BufferDescription extends Layout {
  /** It needs the usages `STORAGE` and `COPY_SRC`. */
  readonly buffer: GPUBuffer;
  /** Any but float64. The default is float32. A bool takes four bytes, and is true unless they are all 0. */
  readonly dtype?: DType;
}

/** A tensor's own buffer, on loan. Each element has its dtype's width, but a bool has four bytes. The buffer may be longer. */
export interface ExportedBuffer extends Described, Disposable {
  /** It has the usages `STORAGE` and `COPY_SRC`. Only read it, and never destroy it. */
  readonly buffer: GPUBuffer;
  /** Gives it back. Call it once the work that reads the buffer has been submitted. */
  dispose(): void;
}

/** WebGPU binds and copies only whole words. */
const WORD_BYTES = 4;

/** Kernels read this many at a time, and WebGPU hides a last `vec4` that is not all there. */
const READ_BYTES = 16;

/** A renderer's WGSL cannot index bytes, so a bool in a shared buffer is an `i32`, although the engine keeps it in one byte. */
function sharedAs(dtype: DType): DType {
  if (dtype === 'float64')
    throw invalid('WebGPU has no float64. Use float32, or importArray and exportArray');
  return isBool(dtype) ? 'int32' : dtype;
}

const roundedUp = (bytes: number, unit: number): number => Math.ceil(bytes / unit) * unit;

function sharingOutsideTraces(): Sharing {
  if (!tracing.current) return sharing();
  throw new GradwireError(
    'FAILED_PRECONDITION',
    `buffers cannot be shared while ${tracing.current.name} is traced`,
  );
}

function checkUsable(buffer: GPUBuffer, { limits }: GPUDevice): void {
  if (typeof buffer?.usage !== 'number') throw invalid(`expected a GPUBuffer, not ${show(buffer)}`);
  const missing = (['STORAGE', 'COPY_SRC'] as const).filter((name) => !(buffer.usage & GPUBufferUsage[name]));
  if (missing.length > 0) throw invalid(`the buffer lacks the usage ${missing.join(' and ')}`);
  if (buffer.mapState !== 'unmapped') throw invalid('the buffer is mapped. Unmap it first');
  if (buffer.size > limits.maxStorageBufferBindingSize) {
    throw new GradwireError(
      'RESOURCE_EXHAUSTED',
      `the buffer's ${buffer.size} bytes are past the device's maxStorageBufferBindingSize of ${limits.maxStorageBufferBindingSize}`,
    );
  }
}

/**
 * A tensor that reads the buffer where it lies. The buffer stays yours, and the engine never writes to it. Leave it as
 * it is until `onRelease` is called, which is when nothing that the engine has still to submit needs it.
 */
export const importBuffer = op(
  'importBuffer',
  (description: BufferDescription, options?: { readonly onRelease?: () => void }): Tensor => {
    const { onRelease = (): void => {} } = optionsOf(options, ['onRelease']);
    checkFunction(onRelease);
    const { connection, engine, gpuDevice } = sharingOutsideTraces();
    checkUsable(description?.buffer, gpuDevice);
    const { buffer } = description;
    const dtype = dtypeOf(description.dtype ?? 'float32');
    const stored = sharedAs(dtype);
    const width = bytesPerElement(stored);
    const { shape, start, end } = locate(description, width, buffer.size);
    if (start < end && roundedUp(end * width, WORD_BYTES) > buffer.size)
      throw invalid(
        `WebGPU cannot read the last ${buffer.size % WORD_BYTES} of ${buffer.size} bytes. Make the buffer's size a multiple of ${WORD_BYTES}`,
      );
    return onDevice(connection.deviceNamed('webgpu'), () => {
      if (start === end) {
        queueMicrotask(onRelease);
        return constant({ dtype, shape }, 0);
      }
      const loan = engine.loanOf(buffer, roundedUp(end * width, READ_BYTES), onRelease);
      const [all] = dispatch('Upload', [], { dtype: stored, shape: [end], data: new Int32Array(), loan });
      return asTensor(all.slice(start).reshape(shape), dtype);
    });
  },
);

/** The collector must not end a loan: the caller may have kept only the buffer. */
const onLoan = new WeakMap<Connection, Set<Handle>>();

/**
 * Lends out the buffer that holds a tensor. It resolves once the work is submitted, so what you submit next sees the
 * values. They stay as they are until `dispose` or the engine's end, whatever becomes of the tensor or the variable.
 */
export const exportBuffer = op('exportBuffer', (x: TensorLike): Promise<ExportedBuffer> => {
  const { connection, engine } = sharingOutsideTraces();
  const tensor = asTensor(x);
  const { dtype, shape, size, device } = tensor;
  const stored = sharedAs(dtype);
  if (device !== 'webgpu') throw invalid(`the tensor is on ${device}. Move it with .to('webgpu')`);
  if (size === 0) throw invalid(`a tensor of shape ${show(shape)} is empty, and has no buffer`);
  const { handle } = onDevice(tensor.handle.device, () =>
    withRecorders([], () => asTensor(unpacked(tensor), stored)),
  );
  // As for a new variable, the value gets a whole buffer. No op can reach this handle, so the value stays there.
  const [held] = enqueue('Variable', [handle], undefined);
  const loans = onLoan.get(connection) ?? new Set();
  onLoan.set(connection, loans.add(held.retain()));
  const dispose = (): void => void (loans.delete(held) && held.release());
  return connection
    .fetch(held, (program) => engine.lend(program, held.id))
    .then(
      (buffer) => ({ ...describe(tensor), buffer, dispose, [DISPOSE]: dispose }),
      (error) => {
        dispose();
        throw error;
      },
    );
});
