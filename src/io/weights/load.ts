// `loadWeights`, and the lazy reader.

import { DISPOSE } from '../../core/disposal.js';
import { checkingAsync } from '../../core/naming-errors.js';
import { placement } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import { oneOf, optionsOf } from '../../protocol/arguments.js';
import { isComplex, type DType } from '../../protocol/dtype.js';
import type { Quantization } from '../../protocol/quantization.js';
import { specOf, type Shape } from '../../protocol/shape.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';
import { aboutFile, inFile, quoted, unsupported } from '../errors.js';
import { LOAD_OPTIONS, Loading, type LoadOptions, type Source } from '../loading.js';
import { aboutTensor, asStored, type Contents, type Entry, type Select } from './entry.js';
import { openContents } from './formats.js';
import { uploadEntries } from './upload.js';

export interface LoadWeightsOptions extends LoadOptions {
  /** Which tensors to load, by a test, a pattern or a list of names. The others are not read. */
  readonly filter?: ((name: string) => boolean) | RegExp | readonly string[];
  /** `'stored'` keeps each tensor's dtype. Without it, every tensor becomes float32, int32 or bool. */
  readonly dtype?: 'stored';
}

function selectorOf(filter: LoadWeightsOptions['filter']): Select {
  if (filter === undefined) return () => true;
  if (typeof filter === 'function') return (name) => filter(name);
  // Unlike `test`, `search` keeps no state in a global pattern.
  if (filter instanceof RegExp) return (name) => name.search(filter) >= 0;
  if (!Array.isArray(filter))
    throw invalid(`filter must be a function, a RegExp or a list of names, not ${show(filter)}`);
  const names = new Set(filter);
  return (name) => names.has(name);
}

const noSuchTensors = (file: string, names: readonly string[]): GradwireError =>
  aboutFile(
    file,
    new GradwireError(
      'NOT_FOUND',
      `it has no tensor ${names.map((name) => quoted(String(name))).join(', ')}`,
    ),
  );

/** No default dtype can stand for a complex number. */
function withDefaultDtype(entry: Entry, file: string): Entry {
  if (!isComplex(entry.dtype)) return entry;
  const problem = unsupported("its dtype C64 is complex, which loads only with the option dtype: 'stored'");
  return { ...entry, refusal: aboutFile(file, aboutTensor(entry.name, problem)) };
}

/** Lists the source. The caller must close the loading, unless this fails. */
async function listed(
  source: Source,
  options: LoadWeightsOptions | null | undefined,
  willReadAll: boolean,
): Promise<[Loading, Contents & { name: string }]> {
  const { filter, dtype, ...rest } = optionsOf(options, [...LOAD_OPTIONS, 'filter', 'dtype']);
  if (dtype !== undefined) oneOf('dtype', dtype, ['stored']);
  const select = selectorOf(filter);
  const loading = new Loading(rest);
  loading.wantsAll = willReadAll && filter === undefined;
  try {
    const contents = await loading.attempt(() => openContents(source, loading, select));
    // A lazy reader keeps its downloads before it reads any tensor.
    if (!willReadAll) await loading.attempt(() => loading.checkOneVersion());
    const found = new Set(contents.entries.map(({ name }) => name));
    const missing = Array.isArray(filter) ? filter.filter((name: string) => !found.has(name)) : [];
    if (missing.length > 0) throw noSuchTensors(contents.name, missing);
    const entries = contents.entries.map((entry) =>
      dtype === 'stored' ? asStored(entry) : withDefaultDtype(entry, contents.name),
    );
    return [loading, { ...contents, entries }];
  } catch (error) {
    await loading.close();
    throw error;
  }
}

/**
 * Loads safetensors, GGUF, .npy, .npz, a TensorFlow checkpoint or TensorFlow.js weights, whichever the content is.
 * The tensors belong to the caller.
 */
export function loadWeights(
  source: Source,
  options?: LoadWeightsOptions | null,
): Promise<Record<string, Tensor>> {
  const { device } = placement;
  return checkingAsync('loadWeights', async () => {
    const [loading, { name, entries }] = await listed(source, options, true);
    try {
      const tensors = await loading.attempt(() =>
        inFile(name, () => uploadEntries(entries, loading, device)),
      );
      await loading.keepDownloads();
      return Object.fromEntries(entries.map((entry, i) => [entry.name, tensors[i]]));
    } finally {
      await loading.close();
    }
  });
}

/** A tensor as it would load. */
export interface WeightInfo {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: Shape;
  /** Only for a tensor that is stored packed. */
  readonly quantization?: Quantization;
}

/** Node complains of a file that the collector has to close. */
const forgotten = new FinalizationRegistry<Loading>((loading) => void loading.close());

/** Weights that are listed but not loaded. */
export class WeightsReader {
  /** Every tensor that can be read. */
  readonly entries: readonly WeightInfo[];
  /** What a safetensors or GGUF file says of itself. */
  readonly metadata: Readonly<Record<string, string>>;
  readonly #name: string;
  readonly #byName: ReadonlyMap<string, Entry>;
  #loading: Loading | undefined;

  /** @internal */
  constructor(loading: Loading, { name, entries, metadata = {} }: Contents & { name: string }) {
    this.entries = entries
      .filter(({ refusal }) => !refusal)
      .map((entry) => ({ name: entry.name, ...specOf(entry), shape: [...entry.shape] }));
    this.metadata = metadata;
    this.#name = name;
    this.#byName = new Map(entries.map((entry) => [entry.name, entry]));
    this.#loading = loading;
    forgotten.register(this, loading, this);
  }

  /** Reads one tensor, which belongs to the caller. */
  read(name: string): Promise<Tensor> {
    const { device } = placement;
    return checkingAsync('read', async () => {
      const [loading, entry] = [this.#loading, this.#byName.get(name)];
      if (!loading) throw new GradwireError('FAILED_PRECONDITION', 'the reader is closed');
      if (!entry) throw noSuchTensors(this.#name, [name]);
      const [tensor] = await loading.attempt(() =>
        inFile(this.#name, () => uploadEntries([entry], loading, device)),
      );
      await loading.keepDownloads();
      return tensor;
    });
  }

  /** Closes the files, and cancels the reads that are under way. */
  async close(): Promise<void> {
    const loading = this.#loading;
    this.#loading = undefined;
    forgotten.unregister(this);
    await loading?.close();
  }

  [DISPOSE](): void {
    void this.close();
  }
}

/** Lists weights by reading only what describes them. Close the reader when you are done. */
export function openWeights(source: Source, options?: LoadWeightsOptions | null): Promise<WeightsReader> {
  return checkingAsync('openWeights', async () => {
    const [loading, contents] = await listed(source, options, false);
    await loading.keepDownloads();
    return new WeightsReader(loading, contents);
  });
}
