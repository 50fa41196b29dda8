// Takes a decoder's weights from their file to the device.

import type { Device } from '../core/device.js';
import { withRecorders } from '../core/dispatch.js';
import { upload } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { dispose, tidy } from '../core/tidy.js';
import type { Flattened } from '../core/values.js';
import type { Variable } from '../core/variable.js';
import { damaged, quoted, unsupported } from '../io/errors.js';
import type { Loading } from '../io/loading.js';
import { aboutTensor, asStored, type Entry } from '../io/weights/entry.js';
import { uploadEntries } from '../io/weights/upload.js';
import { variable } from '../ops/creation.js';
import { fillsBlocks, packedBytes } from '../protocol/quantization.js';
import { sameShape, sizeOf } from '../protocol/shape.js';
import { show } from '../protocol/status.js';
import { weightShapes } from './architecture.js';
import type { ModelSource } from './sources/source.js';

export type WritableQuantization = 'q4_0' | 'q8_0';

const FLOAT_ELEMENTS = ['F32', 'F16', 'BF16'];

/** Each weight's entry, with its name in transformers. It refuses a file that does not fit its own settings. */
function entriesFor({ architecture, entries, nameOf, isSpare }: ModelSource): Map<Entry, string> {
  const left = new Map(entries.map((entry) => [entry.name, entry]));
  const chosen = new Map<Entry, string>();
  for (const [weight, shape] of weightShapes(architecture)) {
    const entry = left.get(nameOf(weight));
    if (!entry) throw damaged(`the model has no tensor ${quoted(nameOf(weight))}`);
    if (entry.refusal) throw entry.refusal;
    if (!sameShape(entry.shape, shape))
      throw aboutTensor(
        entry.name,
        damaged(`its shape is ${show(entry.shape)}, but the model's settings call for ${show(shape)}`),
      );
    const { element } = entry.pieces[0];
    if (!entry.quantization && !FLOAT_ELEMENTS.includes(element))
      throw aboutTensor(
        entry.name,
        unsupported(`its dtype ${element} is not supported, only ${FLOAT_ELEMENTS.join(', ')}`),
      );
    left.delete(entry.name);
    // Norms and biases are small, and become float32.
    chosen.set(shape.length > 1 ? asStored(entry) : entry, weight);
  }
  const odd = [...left.keys()].find((name) => !isSpare(name));
  if (odd !== undefined)
    throw unsupported(
      `the tensor ${quoted(odd)} has no place in a ${architecture.name} model of these settings`,
    );
  return chosen;
}

/** So few values at a time fit any device, whatever the size of their matrix. */
const VALUES_AT_A_TIME = 2 ** 21;

/** The device quantises a matrix a piece at a time, so that it never holds the floats of the whole. */
async function quantized(
  values: Flattened,
  quantization: WritableQuantization,
  loading: Loading,
  device: Device | undefined,
): Promise<Flattened> {
  const { dtype, shape, data } = values;
  const blocks = new Uint8Array(packedBytes(quantization, sizeOf(shape)));
  for (let start = 0; start < data.length; start += VALUES_AT_A_TIME) {
    const piece = data.slice(start, start + VALUES_AT_A_TIME);
    const pack = (): Promise<ArrayBuffer>[] => {
      const { handle } = upload({ dtype, shape: [piece.length], data: piece }).quantize(quantization);
      return [handle.device.connection.read(handle)];
    };
    const [bytes] = tidy(() => onDevice(device, pack));
    blocks.set(new Uint8Array(await bytes), packedBytes(quantization, start));
    await loading.yieldIfDue();
  }
  return { dtype: 'float32', shape, quantization, data: blocks };
}

/** The variables by their names in transformers. Only those that are not quantised are trainable. */
export async function loadDecoderWeights(
  source: ModelSource,
  quantize: WritableQuantization | undefined,
  loading: Loading,
  device: Device | undefined,
): Promise<Map<string, Variable>> {
  const chosen = entriesFor(source);
  const convert = async (entry: Entry, read: Flattened): Promise<Flattened> => {
    const values = source.rearrange?.(chosen.get(entry)!, read) ?? read;
    if (!quantize || values.quantization || values.shape.length < 2 || !fillsBlocks(values.shape, quantize))
      return values;
    return quantized(values, quantize, loading, device).catch((error) =>
      Promise.reject(aboutTensor(entry.name, error)),
    );
  };
  const tensors = await uploadEntries([...chosen.keys()], loading, device, convert);
  const names = [...chosen.values()];
  const variables = withRecorders([], () =>
    tensors.map((each, i) => [names[i], variable(each, !each.quantization, names[i])] as const),
  );
  dispose(tensors);
  return new Map(variables);
}
