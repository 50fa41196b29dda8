// Adapters as PEFT reads and writes them: a folder with `adapter_config.json` and `adapter_model.safetensors`.

import { checkingAsync } from '../core/naming-errors.js';
import type { Tensor } from '../core/tensor.js';
import { dispose } from '../core/tidy.js';
import { damaged, inFile, quoted, unsupported } from '../io/errors.js';
import { load, type FileSearch, type LoadOptions, type Source } from '../io/loading.js';
import { savingTask, writeFiles, type OutputFile, type SaveOptions } from '../io/saving.js';
import { placeOf } from '../io/schemes.js';
import { chunksOf } from '../io/storage/chunks.js';
import { ADAPTER_FILES } from '../io/storage/file-sets.js';
import { isRecord, type Entry } from '../io/weights/entry.js';
import { contentsOf } from '../io/weights/formats.js';
import { isSafetensors, safetensorsFile } from '../io/weights/safetensors.js';
import { snapshotOf } from '../io/weights/snapshot.js';
import { uploadEntries } from '../io/weights/upload.js';
import type { Lora } from '../nn/layers/lora.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import {
  adaptableIn,
  adapterFor,
  dropoutOf,
  endsIn,
  install,
  sizesOf,
  type Adaptable,
  type AnyModule,
} from './lora.js';
import { objectIn } from './sources/folder.js';
import { Settings, unsupportedSetting } from './sources/source.js';

const [CONFIG, WEIGHTS] = ADAPTER_FILES;

const SEARCH: FileSearch = { what: CONFIG, usualNames: [CONFIG] };

const keyOf = (path: string, factor: string): string => `base_model.model.${path}.lora_${factor}.weight`;

const SWITCHES = ['use_dora', 'use_qalora', 'use_bdlora', 'lora_bias'];
const LISTS = [
  'modules_to_save',
  'layer_replication',
  'trainable_token_indices',
  'target_parameters',
  'alora_invocation_tokens',
  'arrow_config',
];

function checkPlainLora(config: Settings): void {
  config.allow('peft_type', 'LORA');
  config.allow('bias', 'none');
  // The others, such as PiSSA, change the base weights as they start.
  config.allow('init_lora_weights', true, false, 'gaussian', 'eva', 'orthogonal');
  for (const name of SWITCHES) config.allow(name, false);
  for (const name of LISTS) if (show(config.get(name)) !== '[]') config.allow(name);
}

/** PEFT matches the keys as regular expressions. Those that are the ends of paths are enough here, and run no pattern from a file. */
function valueFor(path: string, config: Settings, patterns: string, otherwise: string): number {
  const given = config.get(patterns) ?? {};
  if (!isRecord(given) || Object.keys(given).some((key) => !/^\^?[\w.\\]+$/.test(key)))
    throw unsupportedSetting(patterns, given);
  const plain = (key: string): string => key.replaceAll('\\', '');
  const key = Object.keys(given).find((each) => plain(each) === `^${path}` || endsIn(path, plain(each)));
  return key === undefined ? config.number(otherwise, 8) : new Settings(given).number(key);
}

/** The layers that the file has factors for, each with its scale. */
function matched(
  entries: readonly Entry[],
  config: Settings,
  layers: ReadonlyMap<string, Adaptable>,
): [path: string, scale: number][] {
  const left = new Map(entries.map((entry) => [entry.name, entry]));
  const found: [string, number][] = [];
  for (const [path, layer] of layers) {
    if (!left.has(keyOf(path, 'A')) && !left.has(keyOf(path, 'B'))) continue;
    const [[outputs, inputs], rank] = [sizesOf(layer), valueFor(path, config, 'rank_pattern', 'r')];
    for (const [factor, shape] of Object.entries({ A: [rank, inputs], B: [outputs, rank] })) {
      const entry = left.get(keyOf(path, factor));
      if (!entry) throw damaged(`it has no tensor ${quoted(keyOf(path, factor))}`);
      if (!entry.refusal && !sameShape(entry.shape, shape))
        throw invalid(
          `the tensor ${quoted(entry.name)} has shape ${show(entry.shape)}, but this model at rank ${rank} needs ${show(shape)}`,
        );
      left.delete(entry.name);
    }
    found.push([
      path,
      valueFor(path, config, 'alpha_pattern', 'lora_alpha') /
        (config.get('use_rslora') ? Math.sqrt(rank) : rank),
    ]);
  }
  const [odd] = left.keys();
  if (odd !== undefined)
    throw unsupported(`the tensor ${quoted(odd)} is no LoRA factor of a linear layer of this model`);
  if (found.length === 0) throw damaged('it holds no factors');
  return found;
}

/** Gives the model the adapter in a folder, in the place of any that it has, and freezes the rest. A failure changes nothing. */
export async function loadAdapter(
  model: AnyModule,
  source: Source,
  options?: LoadOptions | null,
): Promise<void> {
  const layers = await checkingAsync('loadAdapter', async () => adaptableIn(model));
  const adapters = new Map<Adaptable, Lora>();
  try {
    await load('loadAdapter', source, options, SEARCH, async (first, loading) => {
      const configFile = isSafetensors(first.head) ? await first.sibling(CONFIG) : first;
      const config = new Settings(await objectIn(configFile));
      checkPlainLora(config);
      const dropout = dropoutOf(config.get('lora_dropout') ?? 0);
      const weights = first === configFile ? await first.sibling(WEIGHTS) : first;
      await inFile(weights.name, async () => {
        const { entries } = await contentsOf(weights, loading, () => true);
        const found = matched(entries, config, layers);
        const tensors = await uploadEntries(
          entries,
          loading,
          Object.values(model.parameters())[0].handle.device,
        );
        const byName = new Map(entries.map(({ name }, i) => [name, tensors[i]]));
        for (const [path, scale] of found) {
          const factors = (): Tensor[] =>
            ['A', 'B'].map((factor) => byName.get(keyOf(path, factor))!.toFloat());
          adapters.set(layers.get(path)!, adapterFor(layers.get(path)!, factors, scale, dropout));
        }
        dispose(tensors);
      });
    });
  } catch (error) {
    dispose([...adapters.values()]);
    throw error;
  }
  install(model, adapters);
}

function configOf(adapters: readonly (readonly [string, Lora])[], paths: readonly string[]): object {
  const rankOf = ({ A }: Lora): number => A.shape[0];
  const alphaOf = (lora: Lora): number => Number((lora.scale * rankOf(lora)).toPrecision(15));
  const [[, first]] = adapters;
  const exceptions = (valueOf: (lora: Lora) => number): object =>
    Object.fromEntries(
      adapters
        .filter(([, lora]) => valueOf(lora) !== valueOf(first))
        .map(([path, lora]) => [path, valueOf(lora)]),
    );
  const ends = [...new Set(adapters.map(([path]) => path.split('.').at(-1)!))];
  const areEnough = paths.filter((path) => ends.some((end) => endsIn(path, end))).length === adapters.length;
  return {
    peft_type: 'LORA',
    task_type: 'CAUSAL_LM',
    r: rankOf(first),
    lora_alpha: alphaOf(first),
    lora_dropout: first.dropout,
    target_modules: areEnough ? ends : adapters.map(([path]) => path),
    rank_pattern: exceptions(rankOf),
    alpha_pattern: exceptions(alphaOf),
    bias: 'none',
  };
}

/** Writes the model's adapter, as it is now, to a folder. A failure leaves what was there before. */
export function saveAdapter(
  destination: string | URL,
  model: AnyModule,
  options?: SaveOptions | null,
): Promise<void> {
  return checkingAsync('saveAdapter', async () => {
    const [place, task, layers] = [placeOf(destination), savingTask(options), adaptableIn(model)];
    const adapters = [...layers].flatMap(([path, { lora }]) => (lora ? [[path, lora] as const] : []));
    if (adapters.length === 0)
      throw new GradwireError('FAILED_PRECONDITION', 'the model has no adapter. Add one with addLora');
    const bytes = new TextEncoder().encode(
      `${JSON.stringify(configOf(adapters, [...layers.keys()]), null, 2)}\n`,
    );
    const config: OutputFile = { suffix: `/${CONFIG}`, size: bytes.length, contents: () => chunksOf(bytes) };
    const factors = snapshotOf(
      adapters.flatMap(
        ([path, { A, B }]) =>
          [
            [keyOf(path, 'A'), A],
            [keyOf(path, 'B'), B],
          ] as const,
      ),
    );
    try {
      await writeFiles(
        place,
        [config, { ...safetensorsFile(factors, { format: 'pt' }), suffix: `/${WEIGHTS}` }],
        task,
      );
    } finally {
      dispose(factors);
    }
  });
}
