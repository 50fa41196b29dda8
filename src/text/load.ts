import { checkingAsync } from '../core/naming-errors.js';
import { placement } from '../core/placement.js';
import { load, LOAD_OPTIONS, type FileSearch, type LoadOptions, type Source } from '../io/loading.js';
import { FIRST_GGUF, isGguf } from '../io/weights/formats.js';
import { integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { LanguageModel } from './model.js';
import { readFolder } from './sources/folder.js';
import { readGgufModel } from './sources/gguf.js';
import { loadDecoderWeights } from './weights.js';

export interface LoadLanguageModelOptions extends LoadOptions {
  /** Packs each matrix of floats or halves as it is loaded. One that is quantised already stays as it is. */
  readonly quantize?: 'q4_0' | 'q8_0';
  /** The most tokens of a prompt and its reply. The default is the model's own. The cache grows only as it is used. */
  readonly contextLength?: number;
  /** What `generate` keeps keys and values in. The default is `'float16'`. */
  readonly cacheDtype?: 'float16' | 'bfloat16' | 'float32';
  /** Whether training computes each layer again in the backward pass, and so keeps only its input. The default is true. */
  readonly recompute?: boolean;
}

const OWN_OPTIONS = ['quantize', 'contextLength', 'cacheDtype', 'recompute'] as const;

const MODEL_FILES: FileSearch = {
  what: 'config.json and no GGUF file',
  usualNames: ['config.json'],
  patterns: [FIRST_GGUF],
};

/** Halves that are quantised as they come end up at a quarter to a half of this. */
const MAX_BYTES_TO_QUANTIZE = 2 ** 34;

function checkedOptions(options: LoadLanguageModelOptions | null | undefined): LoadLanguageModelOptions {
  const checked = optionsOf(options, [...LOAD_OPTIONS, ...OWN_OPTIONS]);
  oneOf('quantize', checked.quantize ?? 'q8_0', ['q4_0', 'q8_0']);
  oneOf('cacheDtype', checked.cacheDtype ?? 'float16', ['float16', 'bfloat16', 'float32']);
  oneOf('recompute', checked.recompute ?? true, [true, false]);
  integerOf('contextLength', checked.contextLength ?? 2, 2);
  return checked.quantize ? { maxBytes: MAX_BYTES_TO_QUANTIZE, ...checked } : checked;
}

/** Opens a Llama, Mistral, Qwen2 or Qwen3 model from a Hugging Face folder or a GGUF file. A failure leaves nothing allocated. */
export async function loadLanguageModel(
  source: Source,
  options?: LoadLanguageModelOptions | null,
): Promise<LanguageModel> {
  const { device } = placement;
  const {
    quantize,
    contextLength,
    cacheDtype = 'float16',
    recompute = true,
    ...rest
  } = await checkingAsync('loadLanguageModel', async () => checkedOptions(options));
  let model: LanguageModel | undefined;
  try {
    return await load('loadLanguageModel', source, rest, MODEL_FILES, async (file, loading) => {
      const read = isGguf(file) || /\.gguf$/i.test(file.baseName) ? readGgufModel : readFolder;
      const contents = await read(file, loading);
      const variables = await loadDecoderWeights(contents, quantize, loading, device);
      const { tokenizer, endIds } = contents;
      const architecture = { ...contents.architecture, ...(contextLength && { contextLength }) };
      return (model = new LanguageModel({
        architecture,
        weights: (name) => variables.get(name),
        tokenizer,
        endIds,
        cacheDtype,
        recompute,
      }));
    });
  } catch (error) {
    model?.dispose();
    throw error;
  }
}
