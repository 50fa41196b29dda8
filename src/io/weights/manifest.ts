// TensorFlow.js weights: groups of shards that are joined end to end, with the tensors in the manifest's order.

import { DTYPE_NAMES, DTYPES, isBool, isComplex, isFloat, type DType } from '../../protocol/dtype.js';
import { sizeOf } from '../../protocol/shape.js';
import { show } from '../../protocol/status.js';
import { damaged, quoted, unsupported } from '../errors.js';
import { InputFile } from '../input-file.js';
import type { Chunks } from '../storage/chunks.js';
import { KINDS, type Element } from './elements.js';
import { aboutTensor, checkDistinct, entryOf, isRecord, shapeIn, type Entry, type Piece } from './entry.js';

const QUANTISED = new Map<unknown, Element>([
  ['uint8', 'U8'],
  ['uint16', 'U16'],
  ['float16', 'F16'],
]);
const WINDOW_BYTES = 2 ** 14;

async function joined(manifest: InputFile, paths: readonly string[]): Promise<InputFile> {
  const shards = await Promise.all(paths.map((path) => manifest.sibling(path)));
  async function* read(start: number, end: number): Chunks {
    let at = 0;
    for (const shard of shards) {
      if (start < at + shard.size && end > at)
        yield* shard.stream(Math.max(start - at, 0), Math.min(end - at, shard.size));
      at += shard.size;
    }
  }
  // All shards but the last have one size, so the first that falls short of it is the one to blame.
  const largest = shards.reduce((most, { size }) => Math.max(most, size), 0);
  const suspect = shards.find(({ size }) => size < largest) ?? shards.at(-1) ?? manifest;
  const name = shards.length > 1 ? `${suspect.name} or another shard of its group` : suspect.name;
  const file = new InputFile(name, { size: shards.reduce((total, { size }) => total + size, 0), read });
  file.isCounted = shards.every(({ isCounted }) => isCounted);
  return file;
}

/** Each string has its length before it, so only reading them shows where the next tensor starts. */
async function afterStrings(file: InputFile, start: number, count: number): Promise<number> {
  let [at, windowStart, window] = [start, start, new DataView(new ArrayBuffer(0))];
  for (let i = 0; i < count; i++) {
    file.checkHolds(at + 4, 'a string');
    if (at + 4 > windowStart + window.byteLength)
      [windowStart, window] = [
        at,
        new DataView((await file.bytes(at, Math.min(at + WINDOW_BYTES, file.size))).buffer),
      ];
    at += 4 + window.getUint32(at - windowStart, true);
  }
  return at;
}

/** The dtype that a weight loads as by default, and how its bytes are read. */
function storedForm(
  name: string,
  dtype: unknown,
  quantization: unknown,
): [DType, Pick<Piece, 'element' | 'quantisation'>] {
  const {
    dtype: narrow,
    scale,
    min,
  } = isRecord(quantization) ? quantization : ({} as Record<string, unknown>);
  const own = DTYPE_NAMES.find((each) => each === dtype);
  const element = own && (quantization == null ? DTYPES[own].safetensors : QUANTISED.get(narrow));
  if (!element) throw aboutTensor(name, unsupported(`the dtype ${show(narrow ?? dtype)} is not supported`));
  const { dtype: loaded } = KINDS[DTYPES[own].safetensors];
  // Floats are only stored in fewer bits. Integers need a scale and an offset.
  const isNarrowed = isFloat(KINDS[element].dtype);
  if (quantization == null || (isNarrowed && isFloat(own))) return [loaded, { element }];
  if (isNarrowed || isBool(own) || isComplex(own) || typeof scale !== 'number' || typeof min !== 'number')
    throw aboutTensor(name, damaged('its quantization is corrupted'));
  return [loaded, { element, quantisation: { scale, min } }];
}

async function groupEntries(manifest: InputFile, group: unknown): Promise<Entry[]> {
  const { paths, weights } = isRecord(group) ? group : ({} as Record<string, unknown>);
  if (!Array.isArray(paths) || !paths.every((path) => typeof path === 'string') || !Array.isArray(weights))
    throw damaged('a group of its manifest lacks paths or weights');
  let at = 0;
  const file = async (): Promise<InputFile> => {
    const shards = await joined(manifest, paths);
    // A shard that is too short or too long would shift every tensor after it.
    shards.checkHolds(at, 'the last tensor');
    if (shards.size > at)
      throw damaged(`${shards.name} has ${shards.size - at} bytes more than the manifest says`);
    return shards;
  };
  const entries: Entry[] = [];
  for (const weight of weights) {
    if (!isRecord(weight) || typeof weight.name !== 'string')
      throw damaged(`a weight of ${quoted(String(paths[0]))} has no name`);
    const { name, dtype, quantization } = weight;
    const shape = shapeIn(name, weight.shape);
    if (dtype === 'string') at = await afterStrings(await joined(manifest, paths), at, sizeOf(shape));
    else {
      const [loaded, form] = storedForm(name, dtype, quantization);
      const piece = { ...form, file, start: at, end: (at += sizeOf(shape) * KINDS[form.element].width) };
      entries.push(entryOf(manifest, name, { dtype: loaded, shape }, [piece]));
    }
  }
  return entries;
}

/** Strings are not weights, and are left out. */
export async function manifestEntries(file: InputFile, manifest: unknown): Promise<Entry[]> {
  if (!Array.isArray(manifest)) throw damaged('its weights manifest is not a list');
  const entries = (await Promise.all(manifest.map((group) => groupEntries(file, group)))).flat();
  checkDistinct(entries);
  return entries;
}
