// A Hugging Face folder: `config.json`, weights in safetensors, and perhaps a tokenizer.

import { damaged, inFile } from '../../io/errors.js';
import type { InputFile } from '../../io/input-file.js';
import type { Loading } from '../../io/loading.js';
import { isRecord } from '../../io/weights/entry.js';
import { contentsOf } from '../../io/weights/formats.js';
import { isSafetensors } from '../../io/weights/safetensors.js';
import { otherFormatError } from '../../io/wrong-files.js';
import { GradwireError } from '../../protocol/status.js';
import { Tokenizer } from '../tokenizer.js';
import { architectureOf } from './config.js';
import type { ModelSource } from './source.js';

type Json = Readonly<Record<string, unknown>>;

export async function objectIn(file: InputFile | undefined): Promise<Json> {
  if (!file) return {};
  return inFile(file.name, async () => {
    const json = await file.json();
    if (isRecord(json)) return json;
    throw damaged('it must hold an object');
  });
}

/** Older files keep several templates by name. */
function templateIn({ chat_template: given }: Json): string | undefined {
  const template: unknown = Array.isArray(given)
    ? given.find((each) => each?.name === 'default')?.template
    : given;
  return typeof template === 'string' ? template : undefined;
}

async function tokenizerBeside(config: InputFile): Promise<[Tokenizer, endId: number | undefined] | []> {
  const definition = await config.siblingIfAny('tokenizer.json');
  if (!definition) return [];
  const [settingsFile, templateFile] = await Promise.all(
    ['tokenizer_config.json', 'chat_template.jinja'].map(config.siblingIfAny),
  );
  const settings = await objectIn(settingsFile);
  const tokens = Object.entries(settings).filter(([name]) => /^(bos|eos|unk|pad)_token$/.test(name));
  const specialTokens = Object.fromEntries(
    tokens.map(([name, token]) => [name, (isRecord(token) ? token.content : (token ?? undefined)) as string]),
  );
  // Python reads text with its line ends made alike, and Git on Windows changes them.
  const template = templateFile
    ? new TextDecoder().decode(await templateFile.header()).replace(/\r\n?/g, '\n')
    : templateIn(settings);
  const tokenizer = await inFile(
    definition.name,
    async () => new Tokenizer(await objectIn(definition), { template, specialTokens }),
  );
  return [tokenizer, tokenizer.specialIdOf(specialTokens.eos_token)];
}

async function weightsBeside(config: InputFile): Promise<InputFile> {
  const file =
    (await config.siblingIfAny('model.safetensors')) ??
    (await config.siblingIfAny('model.safetensors.index.json'));
  if (file) return file;
  throw new GradwireError(
    'NOT_FOUND',
    'there is no model.safetensors beside it, nor an index of shards. Save the model as safetensors',
  );
}

/** `first` is the configuration, or the weights beside it. */
export async function readFolder(first: InputFile, loading: Loading): Promise<ModelSource> {
  const namesWeights = isSafetensors(first.head) || first.baseName.endsWith('.index.json');
  const problem = !namesWeights && otherFormatError(first.head);
  if (problem) throw problem;
  const configFile = namesWeights ? await first.sibling('config.json') : first;
  const config = await objectIn(configFile);
  const architecture = await inFile(configFile.name, () => architectureOf(config));
  const weights = namesWeights ? first : await weightsBeside(configFile);
  const { entries } = await inFile(weights.name, () => contentsOf(weights, loading, () => true));
  const [tokenizer, endId] = await tokenizerBeside(configFile);
  const generation = await objectIn(await configFile.siblingIfAny('generation_config.json'));
  return {
    architecture,
    entries,
    nameOf: (weight) => weight,
    isSpare: (name) => name.endsWith('.rotary_emb.inv_freq') || name === 'lm_head.weight',
    tokenizer,
    endIds: [endId, generation.eos_token_id ?? config.eos_token_id]
      .flat()
      .filter((id) => typeof id === 'number'),
  };
}
