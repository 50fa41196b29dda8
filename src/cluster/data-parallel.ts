// Shares a batch out among devices.

import { withDevice } from '../core/devices.js';
import { placeNameOf } from '../core/engine-options.js';
import { checking } from '../core/naming-errors.js';
import { asTensor, checkRank, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { addN } from '../index.js';
import { checkFunction, checkSynchronous, listOf } from '../protocol/arguments.js';
import type { AddedDeviceName, DeviceName } from '../protocol/devices.js';
import { isHalf } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';

export type Place = DeviceName | AddedDeviceName;

export function placesOf(devices: readonly Place[]): Place[] {
  const names = listOf('the devices', devices).map(placeNameOf);
  if (names.length === 0) throw invalid('it needs at least one device');
  return names;
}

/** float64 goes to the CPU in place of WebGPU, as the ops on it would. */
export const moved = (x: Tensor, place: Place): Tensor =>
  x.to(place === 'webgpu' && x.dtype === 'float64' ? 'cpu' : place);

function rowsOf(batch: readonly Tensor[]): number {
  const rows = batch[0]?.shape[0];
  if (rows > 0 && batch.every(({ shape }) => shape[0] === rows)) return rows;
  throw invalid(
    `each argument must have a row for each example, but the shapes are ${show(batch.map(({ shape }) => shape))}`,
  );
}

/**
 * The same loss, with each device taking a share of the rows of every argument. `loss` must give the mean over its
 * rows. The gradient of each share is computed on its device too.
 */
export function dataParallel<Batch extends Tensor[]>(
  devices: readonly (DeviceName | AddedDeviceName)[],
  loss: (...batch: Batch) => Tensor,
): (...batch: { [I in keyof Batch]: TensorLike }) => Tensor {
  const places = checking('dataParallel', () => (checkFunction(loss), placesOf(devices)));
  const meanOf = (given: readonly TensorLike[]): Tensor => {
    const batch = given.map((x) => asTensor(x));
    const rows = checking('dataParallel', () => rowsOf(batch));
    const used = places.slice(0, rows);
    const losses: Tensor[] = [];
    const shares = used.map((place, i) => {
      const [start, end] = [i, i + 1].map((at) => Math.floor((at * rows) / used.length));
      const own = batch.map((x) => moved(x.slice(start, end - start), place)) as Batch;
      const share = withDevice(place, () => {
        const mean = checkSynchronous('dataParallel', loss(...own));
        losses[i] = checking('dataParallel', () => checkRank('the loss', asTensor(mean), 0));
        return widened(losses[i]).mul((end - start) / rows);
      });
      return moved(share, used[0]);
    });
    // Halves are weighed and added in float32, so that only their mean is rounded.
    const { dtype } = losses[0];
    return asTensor(addN(shares), isHalf(dtype) ? dtype : undefined);
  };
  return (...batch) => tidy(() => meanOf(batch));
}
