// GGUF, the format of llama.cpp: a header of settings and tensors, and then each tensor's bytes at an aligned offset.

import { GGMLQuantizationType, gguf, type GGUFParseOutput, type GGUFTensorInfo } from '@huggingface/gguf';
import { fillsBlocks, QUANTIZATIONS, type Quantization } from '../../protocol/quantization.js';
import { bytesOf, sizeOf } from '../../protocol/shape.js';
import { GradwireError, invalid, messageOf, show } from '../../protocol/status.js';
import { damaged, inFile, quoted, unsupported } from '../errors.js';
import type { InputFile } from '../input-file.js';
import { KINDS } from './elements.js';
import { aboutTensor, checkDistinct, entryOf, refusedEntry, type Contents, type Entry } from './entry.js';

const DEFAULT_ALIGNMENT = 32;

async function parseHeader(file: InputFile): Promise<GGUFParseOutput> {
  // The library reads ranges of a URL, so it is given a `fetch` that reads them from the file.
  const fetch = async (_: unknown, request?: RequestInit): Promise<Response> => {
    const [start, last] = new Headers(request!.headers).get('Range')!.match(/\d+/g)!.map(Number);
    return new Response(start < file.size ? await file.bytes(start, Math.min(last + 1, file.size)) : null);
  };
  try {
    return await gguf('https://gguf.invalid', { fetch });
  } catch (error) {
    throw error instanceof GradwireError
      ? error
      : damaged(`its header is truncated or corrupted: ${messageOf(error)}`);
  }
}

function describedEntry(file: InputFile, dataStart: number, info: GGUFTensorInfo): Entry {
  const type = GGMLQuantizationType[info.dtype] ?? `number ${info.dtype}`;
  const quantization = type.toLowerCase() as Quantization;
  // GGUF lists the innermost axis first.
  const [name, shape] = [info.name, info.shape.map(Number).reverse()];
  const start = dataStart + Number(info.offset);
  if (Object.hasOwn(KINDS, type)) {
    const end = start + sizeOf(shape) * KINDS[type].width;
    return entryOf(file, name, { dtype: KINDS[type].dtype, shape }, [
      { file: () => file, start, end, element: type },
    ]);
  }
  if (!Object.hasOwn(QUANTIZATIONS, quantization)) {
    const known = Object.keys(QUANTIZATIONS)
      .filter((name) => !name.endsWith('f32'))
      .join(', ')
      .toUpperCase();
    const cause = `its type ${type} is not supported, only ${known} and plain numbers. Use a Q4_0, Q4_K_M or Q8_0 file`;
    return refusedEntry(file, name, unsupported(cause));
  }
  if (!fillsBlocks(shape, quantization))
    throw aboutTensor(
      name,
      damaged(`the shape ${show(shape)} is corrupted: its rows are no whole blocks of ${type}`),
    );
  const spec = { dtype: 'float32', shape, quantization } as const;
  return entryOf(file, name, spec, [{ file: () => file, start, end: start + bytesOf(spec), element: 'U8' }]);
}

/** Only padding may lie between tensors. A wrong type or shape shows here, since it gives another size. */
function checkSizes(
  file: InputFile,
  entries: readonly Entry[],
  starts: readonly number[],
  alignment: number,
): void {
  const order = entries.map((_, i) => i).sort((a, b) => starts[a] - starts[b]);
  order.forEach((index, place) => {
    const { name, shape, pieces, quantization } = entries[index];
    if (pieces.length === 0 || sizeOf(shape) === 0) return;
    const [{ start, end, element }] = pieces;
    file.checkHolds(end, `the tensor ${quoted(name)}`);
    const next = starts[order[place + 1]] ?? file.size;
    if (end <= next && next - end <= alignment) return;
    const type = quantization?.toUpperCase() ?? element;
    throw aboutTensor(
      name,
      damaged(
        `${type} ${show(shape)} takes ${end - start} bytes, but it has ${next - start}, so the file is corrupted`,
      ),
    );
  });
}

async function readOne(file: InputFile): Promise<Required<Pick<Contents, 'entries' | 'settings'>>> {
  const { metadata, tensorInfos, tensorDataOffset, tensorInfoByteRange, littleEndian } =
    await parseHeader(file);
  // The library takes what lies past the end for zeros.
  file.checkHolds(tensorInfoByteRange[1], 'its header');
  if (!littleEndian) throw unsupported('it is a big-endian GGUF file. Use the little-endian one');
  const settings = Object.fromEntries<unknown>(Object.entries(metadata));
  const dataStart = Number(tensorDataOffset);
  const entries = tensorInfos.map((info) => describedEntry(file, dataStart, info));
  const starts = tensorInfos.map(({ offset }) => dataStart + Number(offset));
  checkSizes(file, entries, starts, Number(settings['general.alignment'] ?? DEFAULT_ALIGNMENT));
  return { entries, settings };
}

/** The names of all the parts of a model that was split, from any one of them. */
function partNames({ baseName }: InputFile, count: number): string[] {
  const [, stem, total] = /^(.*)-\d{5}-of-(\d{5})\.gguf$/i.exec(baseName) ?? [];
  if (Number(total) !== count)
    throw invalid(
      `it is one of ${count} parts, which must have names such as model-00001-of-${`${count}`.padStart(5, '0')}.gguf`,
    );
  return Array.from({ length: count }, (_, i) => `./${stem}-${`${i + 1}`.padStart(5, '0')}-of-${total}.gguf`);
}

export async function readGguf(file: InputFile): Promise<Contents> {
  const own = await readOne(file);
  const count = Number(own.settings['split.count'] ?? 1);
  const parts = [];
  for (const name of count > 1 ? partNames(file, count) : []) {
    const part = await file.sibling(name);
    parts.push(part === file ? own : await inFile(part.name, () => readOne(part)));
  }
  // Only the first part holds the model's settings.
  const { settings } = parts[0] ?? own;
  const entries = count > 1 ? parts.flatMap((part) => part.entries) : own.entries;
  checkDistinct(entries);
  const simple = Object.entries(settings).filter(([, value]) => !Array.isArray(value));
  return {
    entries,
    settings,
    metadata: Object.fromEntries(simple.map(([key, value]) => [key, String(value)])),
  };
}
