// Reads a TensorFlow.js layers model, whose weights go by names such as `dense_1/kernel`.

import type { Flattened } from '../../core/values.js';
import { damaged } from '../../io/errors.js';
import type { InputFile } from '../../io/input-file.js';
import type { Loading } from '../../io/loading.js';
import { isRecord } from '../../io/weights/entry.js';
import { manifestEntries } from '../../io/weights/manifest.js';
import { readEntries } from '../../io/weights/read-entries.js';
import type { Config, Place } from './config.js';
import type { KerasFile, StoredWeights } from './weight-files.js';

/** `keys` are in the order of the manifest. */
function byName(keys: readonly string[], values: StoredWeights['values']): StoredWeights {
  const [withPart, taken] = [new Map<string, string[]>(), new Set<string>()];
  for (const key of keys)
    for (const part of new Set(key.split('/')))
      (withPart.get(part) ?? withPart.set(part, []).get(part)!).push(key);

  // The name of a layer may itself have slashes.
  const under = (owner: string): string[] =>
    (withPart.get(owner.split('/').at(-1)!) ?? []).filter((key) => `/${key}`.includes(`/${owner}/`));
  const leafOf = (key: string): string => key.slice(key.lastIndexOf('/') + 1).replace(/(_\d+)?(:\d+)?$/, '');

  const find = ({ owners, ownerCount, hints }: Place, names: readonly string[]): string | undefined => {
    const fits = (key: string): boolean =>
      names.includes(leafOf(key)) && hints.every((hint) => key.includes(`/${hint}`) || key.startsWith(hint));
    const candidates =
      owners
        .slice(0, ownerCount)
        .map((owner) => under(owner).filter(fits))
        .find(({ length }) => length > 0) ?? [];
    // Layers of two models may have one name. Then the models' names tell them apart, or else the order of the manifest.
    const score = (key: string): number =>
      2 * owners.filter((owner) => `/${key}`.includes(`/${owner}/`)).length - Number(taken.has(key));
    const [best] = candidates.sort((a, b) => score(b) - score(a));
    taken.add(best);
    return best;
  };
  const list = ({ owners: [owner] }: Place): Map<string, string> =>
    new Map(under(owner).map((key) => [`/${key}`.split(`/${owner}/`)[1].replace(/:\d+$/, ''), key]));
  return { values, find, list };
}

export function readLayersModel(
  file: InputFile,
  { modelTopology, weightsManifest }: Config,
  loading: Loading,
): KerasFile {
  if (!isRecord(modelTopology)) throw damaged('it has no modelTopology');
  return {
    config: modelTopology.model_config ?? modelTopology,
    version: String(modelTopology.keras_version),
    async readWeights(): Promise<StoredWeights> {
      const [entries, values] = [
        await manifestEntries(file, weightsManifest ?? []),
        new Map<string, Flattened>(),
      ];
      await readEntries(entries, loading, ({ name }, read) => void values.set(name, read));
      return byName(
        entries.map(({ name }) => name),
        values,
      );
    },
  };
}
