// Trains the page's own model on Alice, and writes it as a Hugging Face folder: npm run demo:train-chat

import * as gw from 'gradwire';
import { files, saveWeights } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { loadLanguageModel, type ChatMessage, type Tokenizer } from 'gradwire/text';
import alice from '../../gpt/alice.txt?raw';
import { learnTokenizer } from './byte-pairs.js';

const FOLDER = new URL('../alice/', import.meta.url);
const [VOCABULARY, WIDTH, HIDDEN, LAYERS, WINDOW] = [1024, 128, 384, 4, 96];
const [EPOCHS, BATCH_SIZE] = [14, 16];
const [END, USER, ASSISTANT] = ['<|end|>', '<|user|>', '<|assistant|>'];

// With a sliding window, a long chat has no distances that training did not.
const CONFIG = {
  model_type: 'mistral',
  vocab_size: VOCABULARY,
  hidden_size: WIDTH,
  intermediate_size: HIDDEN,
  num_hidden_layers: LAYERS,
  num_attention_heads: 4,
  num_key_value_heads: 4,
  sliding_window: WINDOW,
  max_position_embeddings: 1024,
  tie_word_embeddings: true,
  eos_token_id: 0,
};

const TEMPLATE = `{% for m in messages %}<|{{ m.role }}|>{{ m.content }}${END}{% endfor %}{% if add_generation_prompt %}${ASSISTANT}{% endif %}`;

/** As a visitor would type it. */
const plain = (text: string): string => text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"');

const sentencesOf = (text: string): string[] => text.split(/(?<=[.!?]['"]?)\s+/);

/** What is said in each paragraph, without the narrator's words between its parts. */
const speeches = alice
  .split('\n')
  .map((paragraph) => [...paragraph.matchAll(/‘(.+?)’(?!\p{L})/gu)].map(([, words]) => words).join(' '))
  .filter((speech) => speech.length > 0)
  .map((speech) => plain(speech[0].toUpperCase() + speech.slice(1).replace(/[,;:]$/, '.')));

/** The longest run of items from `start` that fits the window. */
function runFrom<T>(items: readonly T[], start: number, tokensOf: (item: T) => number): T[] {
  let [end, tokens] = [start, 0];
  while (end < items.length && (tokens += tokensOf(items[end])) <= WINDOW) end++;
  return items.slice(start, end);
}

/** Each speech opens a chat, in which those that follow answer one another. The story's sentences teach the language. */
function examplesOf(tokenizer: Tokenizer): (string | ChatMessage[])[] {
  const lengthOf = (text: string): number => tokenizer.encode(text).length + 2;
  const turns = speeches.flatMap(
    (speech) => runFrom(sentencesOf(speech), 0, (each) => 2 * lengthOf(each)).join(' ') || [],
  );
  const chats = turns.map((_, start) =>
    runFrom(turns, start, lengthOf).map((content, i) => ({ role: i % 2 ? 'assistant' : 'user', content })),
  );
  const sentences = sentencesOf(plain(alice).trim());
  const passages = [];
  for (let start = 0; start < sentences.length;) {
    const run = runFrom(sentences, start, lengthOf);
    if (run.length > 0) passages.push(run.join(' '));
    start += Math.max(1, run.length);
  }
  return [...chats.filter((chat) => chat.length > 1), ...passages];
}

function randomWeights(): Record<string, gw.Tensor> {
  const matrix = (...shape: number[]): gw.Tensor => gw.randomNormal(shape, 0, 0.02);
  const layer = (): object => ({
    input_layernorm: { weight: gw.ones([WIDTH]) },
    self_attn: Object.fromEntries(
      [...'qkvo'].map((name) => [`${name}_proj`, { weight: matrix(WIDTH, WIDTH) }]),
    ),
    post_attention_layernorm: { weight: gw.ones([WIDTH]) },
    mlp: {
      gate_proj: { weight: matrix(HIDDEN, WIDTH) },
      up_proj: { weight: matrix(HIDDEN, WIDTH) },
      down_proj: { weight: matrix(WIDTH, HIDDEN) },
    },
  });
  const layers = Array.from({ length: LAYERS }, layer);
  const model = {
    embed_tokens: { weight: matrix(VOCABULARY, WIDTH) },
    layers,
    norm: { weight: gw.ones([WIDTH]) },
  };
  return { model } as never;
}

gw.setSeed(1);
await files.mkdir(FOLDER, { recursive: true });
const described = {
  'config.json': CONFIG,
  'tokenizer.json': learnTokenizer(plain(alice), VOCABULARY, [END, USER, ASSISTANT]),
  'tokenizer_config.json': { eos_token: END, chat_template: TEMPLATE },
};
for (const [name, json] of Object.entries(described))
  await files.write(new URL(name, FOLDER), `${JSON.stringify(json)}\n`);
await saveWeights(new URL('model.safetensors', FOLDER), randomWeights());

const model = await loadLanguageModel(FOLDER, { recompute: false });
const examples = model.examples(examplesOf(model.tokenizer!));
const steps = EPOCHS * Math.ceil(examples.x.length / BATCH_SIZE);
const learningRate = nn.schedules.cosine(0.003, steps - 50, { warmupSteps: 50 });
await nn.fit(model, examples, {
  loss: nn.losses.crossEntropy,
  optimizer: nn.adamW({
    learningRate,
    beta2: 0.99,
    weightDecay: 0.1,
    decays: ({ rank }) => rank > 1,
    globalClipNorm: 1,
  }),
  epochs: EPOCHS,
  batchSize: BATCH_SIZE,
  onEpoch: ({ epoch, training }) => console.log(`Epoch ${epoch + 1}: loss ${training.loss.toFixed(3)}`),
});
const halves = Object.entries(model.parameters()).map(([name, weight]) => [name, weight.cast('float16')]);
await saveWeights(new URL('model.safetensors', FOLDER), Object.fromEntries(halves), {
  metadata: { format: 'pt' },
});
