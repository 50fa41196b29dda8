// Rewrites the tokenizer in a GGUF file as a `tokenizer.json` would describe it.

import { damaged, unsupported } from '../../io/errors.js';
import { show } from '../../protocol/status.js';
import { Tokenizer } from '../tokenizer.js';
import { Settings, type ModelSource } from './source.js';

/** GGUF's numbers for the kinds of token. */
const [UNKNOWN, CONTROL, USER_DEFINED] = [2, 3, 4];

const GPT_2 = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const CONTRACTIONS = String.raw`(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])`;
const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
const SPACES = String.raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const UPPER = String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`;
const LOWER = String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`;

const withNumbers = (numbers: string): string =>
  String.raw`${CONTRACTIONS}|${LEAD}\p{L}+|${numbers}| ?[^\s\p{L}\p{N}]+[\r\n]*|${SPACES}`;

interface Splitting {
  /** Each cuts the pieces that the one before has left. */
  readonly patterns: readonly string[];
  readonly composes?: boolean;
  /** Whether a word that is a token is taken whole. These also start a text with a token, unless the file says otherwise. */
  readonly takesWholeWords?: boolean;
}

const LLAMA_3 = { patterns: [withNumbers(String.raw`\p{N}{1,3}`)], takesWholeWords: true };
const QWEN_2 = { patterns: [withNumbers(String.raw`\p{N}`)], composes: true };

/** By `tokenizer.ggml.pre`, which only names how a text is cut into words. */
const SPLITTINGS: Readonly<Record<string, Splitting>> = {
  default: { patterns: [String.raw`[\p{P}$+<=>^~|]+`, GPT_2, String.raw`\p{N}+`, '[0-9]{3}'] },
  'gpt-2': { patterns: [GPT_2] },
  'llama-bpe': LLAMA_3,
  llama3: LLAMA_3,
  'llama-v3': LLAMA_3,
  qwen2: QWEN_2,
  'deepseek-r1-qwen': QWEN_2,
  smollm: { patterns: [String.raw`\p{N}`, GPT_2] },
  tekken: {
    patterns: [
      String.raw`${LEAD}${UPPER}*${LOWER}+|${LEAD}${UPPER}+${LOWER}*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|${SPACES}`,
    ],
    takesWholeWords: true,
  },
};

/** Many files name only one of the tokens that end a reply. */
const END_TOKENS = ['<|im_end|>', '<|eot_id|>', '<|eom_id|>', '<|end_of_text|>', '<|endoftext|>'];

function listIn<T>(settings: Settings, name: string, kind: 'string' | 'number', length?: number): T[] {
  const list = settings.get(name);
  if (
    Array.isArray(list) &&
    list.every((each) => typeof each === kind) &&
    list.length === (length ?? list.length)
  )
    return list;
  throw damaged(`tokenizer.ggml.${name} must be a list of ${length ?? 'some'} ${kind}s`);
}

/** The parts of a definition that differ between the two kinds of tokenizer. */
interface Scheme {
  readonly model: object;
  readonly steps: Record<'normalizer' | 'pre_tokenizer' | 'decoder', object | null>;
  readonly addsStart: boolean;
}

function byteLevel(settings: Settings): Scheme {
  const name = (settings.get('pre') ?? 'default') as string;
  if (!Object.hasOwn(SPLITTINGS, name))
    throw unsupported(
      `tokenizer.ggml.pre is ${show(name)}, which is not supported, only ${Object.keys(SPLITTINGS).join(', ')}`,
    );
  const { patterns, composes, takesWholeWords = false } = SPLITTINGS[name];
  const splits = patterns.map((Regex) => ({
    type: 'Split',
    pattern: { Regex },
    behavior: 'Isolated',
    invert: false,
  }));
  const bytes = { type: 'ByteLevel', add_prefix_space: false, use_regex: false };
  return {
    model: { merges: listIn(settings, 'merges', 'string'), ignore_merges: takesWholeWords },
    steps: {
      normalizer: composes ? { type: 'NFC' } : null,
      pre_tokenizer: { type: 'Sequence', pretokenizers: [...splits, bytes] },
      decoder: bytes,
    },
    addsStart: takesWholeWords,
  };
}

/** SentencePiece joins the two neighbours that make the token of the highest score. So every cut of a token is a merge, in that order. */
function sentencePiece(settings: Settings, tokens: readonly string[]): Scheme {
  const [scores, known] = [listIn<number>(settings, 'scores', 'number', tokens.length), new Set(tokens)];
  const merges = [...tokens.keys()]
    .sort((a, b) => scores[b] - scores[a])
    .flatMap((id) =>
      Array.from({ length: tokens[id].length - 1 }, (_, i) => [
        tokens[id].slice(0, i + 1),
        tokens[id].slice(i + 1),
      ]).filter((pair) => pair.every((part) => known.has(part))),
    );
  const hasPrefix = settings.get('add_space_prefix') !== false;
  const replace = (String: string, content: string): object => ({
    type: 'Replace',
    pattern: { String },
    content,
  });
  const stripping = hasPrefix ? [{ type: 'Strip', content: ' ', start: 1, stop: 0 }] : [];
  return {
    model: { merges, byte_fallback: true, unk_token: tokens[Number(settings.get('unknown_token_id') ?? 0)] },
    steps: {
      normalizer: {
        type: 'Sequence',
        normalizers: [...(hasPrefix ? [{ type: 'Prepend', prepend: '▁' }] : []), replace(' ', '▁')],
      },
      pre_tokenizer: null,
      decoder: {
        type: 'Sequence',
        decoders: [replace('▁', ' '), { type: 'ByteFallback' }, { type: 'Fuse' }, ...stripping],
      },
    },
    addsStart: true,
  };
}

export function vocabularyOf(
  all: Readonly<Record<string, unknown>>,
): Pick<ModelSource, 'tokenizer' | 'endIds'> {
  const settings = new Settings(all, 'tokenizer.ggml.');
  const kind = settings.get('model') ?? 'none';
  const namedEnds = ['eos', 'eot', 'eom']
    .map((name) => settings.get(`${name}_token_id`))
    .filter((id) => typeof id === 'number');
  if (kind === 'none' || kind === 'no_vocab') return { tokenizer: undefined, endIds: namedEnds };
  if (kind !== 'gpt2' && kind !== 'llama')
    throw unsupported(`tokenizer.ggml.model is ${show(kind)}, which is not supported, only gpt2 and llama`);

  // The library that reads the header drops a byte order mark, which is a token of SentencePiece's.
  const tokens = listIn<string>(settings, 'tokens', 'string').map((token) => token || '\uFEFF');
  const kinds = settings.get('token_type')
    ? listIn<number>(settings, 'token_type', 'number', tokens.length)
    : [];
  const { model, steps, addsStart } = kind === 'gpt2' ? byteLevel(settings) : sentencePiece(settings, tokens);
  const added_tokens = kinds.flatMap((type, id) =>
    [UNKNOWN, CONTROL, USER_DEFINED].includes(type)
      ? { id, content: tokens[id], special: type !== USER_DEFINED, normalized: false }
      : [],
  );
  const [bos_token, eos_token] = ['bos', 'eos'].map(
    (name, i) => tokens[Number(settings.get(`${name}_token_id`) ?? (kind === 'llama' ? i + 1 : NaN))],
  );
  const around = (token: string | undefined, isAdded: unknown): object[] =>
    token && isAdded ? [{ SpecialToken: { id: token } }] : [];
  const single = [
    ...around(bos_token, settings.get('add_bos_token') ?? addsStart),
    { Sequence: { id: 'A' } },
    ...around(eos_token, settings.get('add_eos_token')),
  ];
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  const definition = {
    ...steps,
    added_tokens,
    model: { type: 'BPE', vocab, ...model },
    post_processor: { type: 'TemplateProcessing', single },
  };
  const template = all['tokenizer.chat_template'];
  const tokenizer = new Tokenizer(definition, {
    template: typeof template === 'string' ? template : undefined,
    specialTokens: { bos_token, eos_token },
  });
  return {
    tokenizer,
    endIds: [
      ...namedEnds,
      ...[eos_token, ...END_TOKENS].flatMap((token) => tokenizer.specialIdOf(token) ?? []),
    ],
  };
}
