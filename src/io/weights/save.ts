// `saveWeights` and `serializeWeights`.

import { checkingAsync } from '../../core/naming-errors.js';
import { Tensor } from '../../core/tensor.js';
import { dispose } from '../../core/tidy.js';
import { oneOf, optionsOf } from '../../protocol/arguments.js';
import { invalid, show } from '../../protocol/status.js';
import { paced, savingTask, writeFiles, type OutputFile, type SaveOptions } from '../saving.js';
import { placeOf } from '../schemes.js';
import { bytesFrom } from '../storage/chunks.js';
import { Place } from '../storage/place.js';
import { TASK_OPTIONS, type Task } from '../task.js';
import { checkNumpyHolds, npyHeader } from './npy.js';
import { metadataOf, safetensorsFile } from './safetensors.js';
import { namesOf, sizeOfAll, snapshotOf, valuesOf, type NamedTensors, type Snapshot } from './snapshot.js';

/** `'tensorflow'` is a TensorFlow checkpoint: an index and a data file. */
export type WeightsFormat = 'safetensors' | 'npz' | 'npy' | 'tensorflow';

export interface SaveWeightsOptions extends SaveOptions {
  /** Overrides the extension. */
  readonly format?: WeightsFormat;
  /** For safetensors only. */
  readonly metadata?: Readonly<Record<string, string>>;
}

const FORMATS: readonly WeightsFormat[] = ['safetensors', 'npz', 'npy', 'tensorflow'];

function formatFor({ baseName }: Place): WeightsFormat {
  const extension = /\.([a-z][^.]*)$/i.exec(baseName)?.[1].toLowerCase() ?? 'safetensors';
  if (/^(index|ckpt(-\d+)?)$/.test(extension)) return 'tensorflow';
  if (extension === 'safetensors' || extension === 'npz' || extension === 'npy') return extension;
  throw invalid(
    `no format has the extension of ${show(baseName)}. Use .safetensors, .npz, .npy or .ckpt, or pass format`,
  );
}

function npyFile(tensors: Snapshot): OutputFile {
  if (tensors.size !== 1) throw invalid(`.npy holds one tensor, not ${tensors.size}. Use .npz`);
  return {
    suffix: '',
    size: sizeOfAll(tensors),
    async *contents() {
      for await (const [name, bytes] of valuesOf(tensors)) yield* [npyHeader(tensors.get(name)!), bytes];
    },
  };
}

async function filesOf(
  tensors: Snapshot,
  format: WeightsFormat,
  metadata?: Record<string, string>,
): Promise<OutputFile[]> {
  if (format === 'safetensors') return [safetensorsFile(tensors, metadata)];
  if (metadata) throw invalid('only safetensors holds metadata');
  if (format === 'tensorflow') return (await import('./tensorflow/write.js')).checkpointFiles(tensors);
  checkNumpyHolds(tensors);
  return [format === 'npy' ? npyFile(tensors) : (await import('./npz-writer.js')).npzFile(tensors)];
}

/** Takes the values at once, so that the caller may go on training or dispose the tensors. */
async function encoding<T>(
  tensors: NamedTensors,
  options: SaveWeightsOptions | null | undefined,
  defaultFormat: () => WeightsFormat,
  use: (files: Promise<OutputFile[]>, format: WeightsFormat, task: Task) => Promise<T>,
): Promise<T> {
  const {
    format = defaultFormat(),
    metadata,
    ...rest
  } = optionsOf(options, [...TASK_OPTIONS, 'format', 'metadata']);
  oneOf('format', format, FORMATS);
  const [task, notes] = [savingTask(rest), metadata && metadataOf(metadata)];
  const snapshot = snapshotOf(namesOf('tensor', tensors, (value) => value instanceof Tensor));
  try {
    return await use(filesOf(snapshot, format, notes), format, task);
  } finally {
    dispose(snapshot);
  }
}

/**
 * Saves the values that the tensors have now, each in its own dtype. The extension gives the format: `.safetensors` or none, `.npz`, `.npy`,
 * or `.ckpt` or `.index` for a TensorFlow checkpoint. A failure leaves what was there before.
 */
export function saveWeights(
  destination: string | URL,
  tensors: NamedTensors,
  options?: SaveWeightsOptions | null,
): Promise<void> {
  return checkingAsync('saveWeights', () => {
    const place = placeOf(destination);
    const prefix = new Place(place.backend, place.root, place.path.replace(/\.index$/, ''));
    return encoding(
      tensors,
      options,
      () => formatFor(place),
      async (files, format, task) => writeFiles(format === 'tensorflow' ? prefix : place, await files, task),
    );
  });
}

/** The bytes of a file, in safetensors by default. A TensorFlow checkpoint is two files, which come by name. */
export function serializeWeights(
  tensors: NamedTensors,
  options: SaveWeightsOptions & { readonly format: 'tensorflow' },
): Promise<Record<string, Uint8Array<ArrayBuffer>>>;
export function serializeWeights(
  tensors: NamedTensors,
  options?: (SaveWeightsOptions & { readonly format?: 'safetensors' | 'npz' | 'npy' }) | null,
): Promise<Uint8Array<ArrayBuffer>>;
export function serializeWeights(
  tensors: NamedTensors,
  options?: SaveWeightsOptions | null,
): Promise<unknown> {
  return checkingAsync('serializeWeights', () =>
    encoding(
      tensors,
      options,
      () => 'safetensors',
      async (pending, format, task) => {
        const files = await pending;
        const named: Record<string, Uint8Array> = {};
        task.expect(files[0].size);
        for (const file of files)
          named[`weights${file.suffix}`] = await bytesFrom(paced(file.contents(), task));
        task.finish();
        return format === 'tensorflow' ? named : named.weights;
      },
    ),
  );
}
