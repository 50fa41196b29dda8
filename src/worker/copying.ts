// Copies a run of bytes between two blocks of a device's memory.

import type { Device, Memory } from '../devices/device.js';
import { Storage, type Operand } from '../devices/kernel.js';
import { errorOf } from '../protocol/status.js';

export interface Place {
  readonly memory: Memory;
  readonly offset: number;
}

/** The offsets are multiples of `bytes`. A device copies whole words, so a run that is not made of those takes a kernel. */
export async function copyBytes(device: Device, from: Place, to: Place, bytes: number): Promise<void> {
  if (bytes % 4 === 0) return device.copy(from.memory, to.memory, bytes, from.offset, to.offset);
  const shape = [bytes];
  const [source, destination] = [from, to].map(({ offset }): Operand => ({
    dtype: 'uint8',
    storage: new Storage(offset + bytes),
    shape,
    strides: [1],
    offset,
  }));
  const terms = [{ ...source, kind: 'load', layout: source }] as const;
  const task = device.prepare(
    { kind: 'place', expression: { shape, terms, stores: [], result: 0 }, destination },
    false,
  );
  await device.ready([task]);
  if (task.failure) throw errorOf(task.failure);
  for (let piece = 0; piece < (task.pieceCount ?? 1); piece++)
    device.launch(task, (storage) => (storage === source.storage ? from : to).memory, [], piece);
}
