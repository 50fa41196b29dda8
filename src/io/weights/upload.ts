// Takes tensors from a file to the device, no faster than the worker stores them.

import type { Device } from '../../core/device.js';
import { withRecorders } from '../../core/dispatch.js';
import { stats } from '../../core/engine.js';
import { asTensor, upload } from '../../core/operands.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import { dispose, tidy } from '../../core/tidy.js';
import type { Flattened } from '../../core/values.js';
import { add } from '../../ops/arithmetic.js';
import { bytesOf } from '../../protocol/shape.js';
import type { Loading } from '../loading.js';
import type { Entry } from './entry.js';
import { readEntries } from './read-entries.js';

const SMALLEST_BULK_BYTES = 2 ** 20;
const BYTES_BETWEEN_WAITS = 2 ** 22;

/** An upload that found no memory fails only what reads it, so this reads a value that depends on all of a device's. */
async function checkStored(tensors: readonly Tensor[]): Promise<void> {
  const stored = tensors.filter(({ size }) => size > 1);
  // A view of blocks would unpack them all, and a large matrix may lie in several buffers, of which there is no view.
  const rowsOf = (x: Tensor): Tensor =>
    x.rank > 1 && (x.quantization || (x.rank === 2 && bytesOf(x) >= SMALLEST_BULK_BYTES)) ? x.gather([0]) : x;
  const corner = (x: Tensor): Tensor => asTensor(rowsOf(x).flatten().slice(0, 1), 'float32');
  for (const name of new Set(stored.map(({ device }) => device))) {
    const own = stored.filter(({ device }) => device === name);
    const probe = withRecorders([], () => tidy(() => own.map(corner).reduce((sum, x) => add(sum, x))));
    await probe.data().finally(() => probe.dispose());
  }
}

/** The tensors, in the order of their entries. A failure frees them all. `convert` may change values on their way. */
export async function uploadEntries(
  entries: readonly Entry[],
  loading: Loading,
  device: Device | undefined,
  convert?: (entry: Entry, values: Flattened) => Promise<Flattened>,
): Promise<Tensor[]> {
  const tensors = new Map<Entry, Tensor>();
  let unstoredBytes = 0;
  try {
    await readEntries(entries, loading, async (entry, read) => {
      const values = convert ? await convert(entry, read) : read;
      unstoredBytes += values.data.byteLength;
      tensors.set(
        entry,
        onDevice(device, () => upload(values, values.data.byteLength >= SMALLEST_BULK_BYTES)),
      );
      if (unstoredBytes < BYTES_BETWEEN_WAITS) return;
      unstoredBytes = 0;
      // The worker handles messages in order, so once it answers, it has freed the earlier arrays.
      await stats();
    });
    await checkStored([...tensors.values()]);
    await loading.yieldIfDue();
    loading.finish();
    return entries.map((entry) => tensors.get(entry)!);
  } catch (error) {
    dispose(tensors);
    throw error;
  }
}
