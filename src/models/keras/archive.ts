// Reads a `.keras` file, which is a zip of its description as JSON and its weights as HDF5.

import type { FileEntry } from '@zip.js/zip.js';
import { Dataset, File, type Group } from 'jsfive';
import { flatten, type Flattened } from '../../core/values.js';
import { DEEPEST } from '../../graph/attributes.js';
import { damaged, parsing, quoted, unsupported } from '../../io/errors.js';
import type { InputFile } from '../../io/input-file.js';
import type { Loading } from '../../io/loading.js';
import { checkUnpackedSize, memberFile, membersOf } from '../../io/zip.js';
import { DTYPE_NAMES, DTYPES } from '../../protocol/dtype.js';
import { bytesOf, checkLimits } from '../../protocol/shape.js';
import { show } from '../../protocol/status.js';
import { Budget } from '../foreign-graph.js';
import type { Config } from './config.js';
import type { KerasFile, StoredWeights } from './weight-files.js';

const WEIGHTS = 'model.weights.h5';

/** Each dataset of a group and of those inside it, by its path. A link may lead back to a group, so the walk has limits. */
function* datasetsIn(group: Group, path: string, budget: Budget, depth = 0): Generator<[string, Dataset]> {
  if (depth > 4 * DEEPEST) throw damaged('the groups of its weights nest too deep');
  for (const key of group.keys.filter((each) => each !== 'optimizer')) {
    budget.spend(10);
    // Keras on Windows once wrote paths with backslashes.
    const [child, name] = [group.get(key), `${path}/${key.replaceAll('\\', '/')}`];
    if (child instanceof Dataset) yield [name, child];
    else yield* datasetsIn(child, name, budget, depth + 1);
  }
}

async function readHdf5(file: InputFile, loading: Loading): Promise<Map<string, Flattened>> {
  loading.checkSize('its weights take', file.size);
  loading.expect(file.size);
  const [{ buffer }, values] = [await file.bytes(), new Map<string, Flattened>()];
  let room = file.size;
  const valuesOf = (path: string, dataset: Dataset): Flattened => {
    const { shape, dtype: stored } = dataset;
    const dtype = DTYPE_NAMES.find((each) => DTYPES[each].numpy?.slice(1) === String(stored).slice(1));
    if (!dtype)
      throw unsupported(`the weight ${quoted(path)} has the dtype ${show(stored)}, which is not supported`);
    checkLimits(shape);
    if ((room -= bytesOf({ dtype, shape })) < 0)
      throw damaged(`the shape ${show(shape)} of ${quoted(path)} is corrupted`);
    return { ...flatten(dataset.value, dtype), shape };
  };
  for (const [path, dataset] of parsing(WEIGHTS, () => [
    ...datasetsIn(new File(buffer, WEIGHTS), '', new Budget()),
  ])) {
    values.set(
      path,
      parsing(WEIGHTS, () => valuesOf(path, dataset)),
    );
    await loading.yieldIfDue();
  }
  return values;
}

export async function readArchive(archive: InputFile, loading: Loading): Promise<KerasFile> {
  const members = (await membersOf(archive)).filter((member): member is FileEntry => !member.directory);
  checkUnpackedSize(members, loading);
  const named = (name: string): FileEntry | undefined => members.find(({ filename }) => filename === name);
  const [config, metadata, weights] = ['config.json', 'metadata.json', WEIGHTS].map(named);
  if (!config)
    throw unsupported('it is a zip archive, and no .keras file. If it holds a SavedModel, unpack it');
  if (!weights) throw unsupported(`it has no ${WEIGHTS}. Save it without max_shard_size`);
  const jsonOf = async (member: FileEntry): Promise<unknown> => (await memberFile(archive, member)).json();
  return {
    config: await jsonOf(config),
    version: String(metadata ? (Object(await jsonOf(metadata)) as Config).keras_version : 3),
    async readWeights(): Promise<StoredWeights> {
      const values = await readHdf5(await memberFile(archive, weights), loading);
      // A part is stored under its attribute's name, which is private in some layers and releases: `_query_dense`.
      const find: StoredWeights['find'] = ({ path }, _, index) =>
        [path, path.replace(/[^/]*$/, '_$&')]
          .map((group) => `${group}/vars/${index}`)
          .find((key) => values.has(key));
      const list: StoredWeights['list'] = ({ path }) =>
        new Map(
          [...values.keys()]
            .filter((key) => key.startsWith(`${path}/`))
            .map((key) => [key.slice(path.length + 1).replace(/vars\/(\d+)$/, '$1'), key]),
        );
      return { values, find, list };
    },
  };
}
