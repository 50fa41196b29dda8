// Tells the format of weights from their content, and lists what they hold.

import { GradwireError, invalid } from '../../protocol/status.js';
import { aboutFile, damaged, inFile, quoted } from '../errors.js';
import type { InputFile } from '../input-file.js';
import type { FileSearch, Loading, Source } from '../loading.js';
import { UNNAMED } from '../storage/picked.js';
import { otherFormatError, textOf } from '../wrong-files.js';
import { isRecord, type Contents, type Entry, type Select } from './entry.js';
import { manifestEntries } from './manifest.js';
import { isNpy, readNpy } from './npy.js';
import { isSafetensors, readSafetensors, readShards } from './safetensors.js';
import { endsAsTable, MAGIC } from './tensorflow/magic.js';
import { isTraining, readTraining } from './training-file.js';

/** A GGUF file, or the first part of one. */
export const FIRST_GGUF = /(?<!-(?!00001)\d{5}-of-\d{5})\.gguf$/i;

export const isGguf = ({ head }: InputFile): boolean => textOf(head).startsWith('GGUF');

const WEIGHTS: FileSearch = {
  what: 'weights',
  usualNames: [
    'model.safetensors.index.json',
    'model.safetensors',
    'model.json',
    'weights_manifest.json',
    'variables/variables.index',
    'checkpoint',
  ],
  patterns: [
    /\.safetensors\.index\.json$/i,
    /\.index$/,
    /\.safetensors$/i,
    /\.np[yz]$/i,
    FIRST_GGUF,
    /\.json$/i,
  ],
  suffix: '.index',
  areParts: (names) => names.every((name) => /\.(safetensors|np[yz])$/i.test(name)),
};

const DATA_SHARD = /\.data-\d{5}-of-\d{5}$/;

/** The reader is imported only when it is needed, because of the protobuf library's size. */
const openCheckpoint = async (index: InputFile): Promise<Contents> =>
  (await import('./tensorflow/read.js')).openCheckpoint(index);

async function jsonContents(file: InputFile, loading: Loading, select: Select): Promise<Contents> {
  const json = await file.json();
  if (isRecord(json) && 'weight_map' in json) return readShards(file, json, loading, select);
  const manifest = isRecord(json) ? json.weightsManifest : json;
  if (!manifest) throw invalid('it is JSON, but neither an index of shards nor a TensorFlow.js manifest');
  return { entries: await manifestEntries(file, manifest) };
}

/** TensorFlow's file `checkpoint` names the latest prefix, often by its path on the machine that trained. */
async function latestIndex(state: InputFile, escaped: string): Promise<InputFile> {
  const codes = escaped.replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
    code.length > 1 ? String.fromCharCode(parseInt(code, 8)) : code,
  );
  const path = new TextDecoder().decode(Uint8Array.from(codes, (code) => code.charCodeAt(0)));
  return state.sibling(`./${path.replace(/^.*[\\/]/, '')}.index`);
}

function unknownFormat({ baseName, size }: InputFile): GradwireError {
  if (size === 0) return damaged('it is empty, so its download or its save is incomplete');
  const ending = /\.(safetensors|np[yz]|gguf|index)$/i.exec(baseName)?.[0];
  if (ending || size <= 8)
    return damaged(`it is truncated or corrupted: it is no valid ${ending ?? 'weights'} file`);
  const hint = baseName.endsWith('.pb')
    ? '. Open a model with loadModel'
    : baseName.endsWith('.bin')
      ? '. If it is a TensorFlow.js shard, name its model.json'
      : '';
  return invalid(
    `it is not safetensors, GGUF, .npy, .npz, a TensorFlow checkpoint or a TensorFlow.js manifest${hint}`,
  );
}

export async function contentsOf(file: InputFile, loading: Loading, select: Select): Promise<Contents> {
  const { head, baseName, size } = file;
  const text = textOf(head);
  if (DATA_SHARD.test(baseName))
    return openCheckpoint(await file.sibling(`./${baseName.replace(DATA_SHARD, '.index')}`));
  if (isSafetensors(head)) {
    const contents = await readSafetensors(file);
    return isTraining(contents) ? readTraining(file, contents) : contents;
  }
  if (isGguf(file)) return (await import('./gguf.js')).readGguf(file);
  if (isNpy(head))
    return {
      entries: [await readNpy(file, baseName === UNNAMED ? 'arr_0' : baseName.replace(/(?<=.)\.[^.]*$/, ''))],
    };
  if (text.startsWith('PK\x03\x04') || text.startsWith('PK\x05\x06'))
    return (await import('./npz.js')).readNpz(file, loading, select);
  if (/^(\xef\xbb\xbf)?\s*[[{]/.test(text) && !text.includes('\0'))
    return jsonContents(file, loading, select);
  const latest = /^model_checkpoint_path: *"(.*)"/m.exec(text);
  if (latest) return openCheckpoint(await latestIndex(file, latest[1]));
  if (endsAsTable(await file.bytes(Math.max(size - MAGIC.length, 0)))) return openCheckpoint(file);
  throw otherFormatError(head) ?? unknownFormat(file);
}

/** What the source holds of the selected names. `name` is that of its first file. */
export async function openContents(
  source: Source,
  loading: Loading,
  select: Select,
): Promise<Contents & { name: string }> {
  const files = await loading.find(source, WEIGHTS);
  const origins = new Map<string, InputFile>();
  const entries: Entry[] = [];
  let metadata: Contents['metadata'];
  for (const file of files) {
    const contents = await inFile(file.name, () => contentsOf(file, loading, select));
    metadata ??= contents.metadata;
    for (const entry of contents.entries.filter(({ name }) => select(name))) {
      const other = origins.get(entry.name);
      if (other)
        throw aboutFile(
          file.name,
          invalid(`${other.name} has the tensor ${quoted(entry.name)} too. Name one file`),
        );
      origins.set(entry.name, file);
      entries.push(entry);
    }
  }
  return { name: files[0].name, entries, metadata };
}
