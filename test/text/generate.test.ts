import * as gw from 'gradwire';
import { addLora } from 'gradwire/text';
import { expect, test } from 'vitest';
import { TextStream } from '../../src/text/text-stream.js';
import { costOf, onCpu, useEngine } from '../support/engine.js';
import { expectRejection, range } from '../support/values.js';
import {
  END,
  EXPECTED,
  folderOf,
  ggufOf,
  greedyIds,
  IDS,
  modelOf,
  START,
  TOKENIZER_FILES,
  tokensOf,
} from './seeded.js';

useEngine();

const bytesOf = (text) => [...Buffer.from(text)];
const idsOf = (length) => range(length).map((i) => (i * i + 7 * i) % 256);
const textOf = (tokens) => tokens.map(({ text }) => text).join('');

/** The same tokens with no cache, each from the logits of all before it. */
async function uncached(model, prompt, count) {
  const ids = [...prompt];
  while (ids.length < prompt.length + count)
    ids.push((await gw.read(() => model.call([ids]).argMax(-1))).at(-1));
  return ids.slice(prompt.length);
}

test.each([1, 5, 33, 200, 255])(
  'a prompt of %i tokens gives what the whole sequence does',
  async (length) => {
    const model = await modelOf(folderOf('qwen2'));
    expect(await greedyIds(model, idsOf(length), 3)).toEqual(await uncached(model, idsOf(length), 3));
  },
);

/** How many tokens the layers are given while `body` runs eagerly or is traced, call by call. */
async function tracesOf(model, body) {
  const [decoder, lengths] = [model.model, []];
  decoder.call = (ids, options) => (
    lengths.push(ids.size),
    Object.getPrototypeOf(decoder).call.call(decoder, ids, options)
  );
  await body();
  delete decoder.call;
  return lengths;
}

test('prompts of any length share four traces', async () => {
  const model = await modelOf(folderOf('llama'));
  const lengths = await tracesOf(model, async () => {
    for (const length of [3, 7, 20, 41, 70, 99, 150]) await greedyIds(model, idsOf(length).reverse(), 2);
  });
  expect(lengths.toSorted((a, b) => a - b)).toEqual([1, 8, 32, 128]);
});

test('a second turn reads only what is new, and other weights read all again', async () => {
  const model = await modelOf(folderOf('mistral'));
  const first = idsOf(200);
  const second = [...first, ...(await greedyIds(model, first, 4)), 9];
  const wanted = await uncached(model, second, 2);
  const run = () => costOf(async () => expect(await greedyIds(model, second, 2)).toEqual(wanted));
  const reused = await run();
  model.clearCache();
  expect(reused.dispatches).toBeLessThan((await run()).dispatches);

  addLora(model, { seed: 1 });
  const { B } = model.model.layers[0].self_attn.v_proj.lora;
  for (const value of [0.5, -0.5]) {
    B.assign(gw.fill(B.shape, value));
    expect(await greedyIds(model, second, 2)).toEqual(await uncached(model, second, 2));
  }
});

test('a prompt that parts from the last one midway is read from there', async () => {
  const model = await modelOf(folderOf('qwen3'));
  await greedyIds(model, [...IDS.slice(0, 12), ...idsOf(30)], 3);
  expect(await greedyIds(model, IDS, 6)).toEqual(EXPECTED.qwen3.greedy.slice(0, 6));
  expect(await greedyIds(model, IDS, 6)).toEqual(EXPECTED.qwen3.greedy.slice(0, 6));
});

test('generations that overlap do not disturb each other, and dispose frees all', async () => {
  const folder = await folderOf('qwen3');
  const before = gw.memory().numTensors;
  const model = await modelOf(folder);
  const [first, second] = await Promise.all([greedyIds(model, IDS, 6), greedyIds(model, [5, 6], 6)]);
  expect(first).toEqual(EXPECTED.qwen3.greedy.slice(0, 6));
  expect(second).toEqual(await uncached(model, [5, 6], 6));
  const abandoned = model.generate(IDS);
  await abandoned.next();
  await abandoned.return();
  model.dispose();
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('an abort ends it at once, and the model goes on working', async () => {
  const model = await modelOf(folderOf('qwen3'));
  const controller = new AbortController();
  const stream = model.generate(IDS, { signal: controller.signal, temperature: 0 });
  await stream.next();
  controller.abort();
  await expectRejection(stream.next(), 'CANCELLED', /generate/);
  await expectRejection(greedyIds(model, IDS, 1, { signal: controller.signal }), 'CANCELLED', /generate/);
  const late = new AbortController();
  const reading = greedyIds(model, idsOf(400), 1, { signal: late.signal });
  late.abort();
  await expectRejection(reading, 'CANCELLED', /generate/);
  expect(await greedyIds(model, IDS, 6)).toEqual(EXPECTED.qwen3.greedy.slice(0, 6));
});

test('a full context is an error, after the tokens that fit', async () => {
  const model = await modelOf(folderOf('qwen3'), { contextLength: IDS.length + 3 });
  const ids = [];
  const run = async () => {
    for await (const { id } of model.generate(IDS, { temperature: 0 })) ids.push(id);
  };
  await expectRejection(run(), 'OUT_OF_RANGE', /generate: the reply has filled the context of 24 tokens/);
  expect(ids).toEqual(EXPECTED.qwen3.greedy.slice(0, 3));
  expect(await greedyIds(model, IDS, 3)).toEqual(ids);
  await expectRejection(greedyIds(model, idsOf(24), 1), 'OUT_OF_RANGE', /prompt of 24 tokens/);
});

test('a seed repeats a sampled reply', async () => {
  const model = await modelOf(folderOf('qwen3'));
  const sampled = (seed) => greedyIds(model, IDS, 10, { temperature: 1.5, topK: 40, topP: 0.95, seed });
  expect(await sampled(1)).toEqual(await sampled(1));
  expect(await sampled(1)).not.toEqual(await sampled(2));
});

test.each([
  ['a folder', async () => ({ ...(await folderOf('mistral')), ...TOKENIZER_FILES })],
  ['GGUF', () => ggufOf('mistral')],
])('the tokenizer of %s reads texts and chats, and stops end a reply', async (_, source) => {
  const model = await modelOf(source());
  const { tokenizer } = model;
  expect(tokenizer.encode('hello wor é')).toEqual([259, 260, 261, ...bytesOf(' é')]);
  const chat = [{ role: 'user', content: 'hi' }];
  const ids = [START, ...bytesOf('user\nhi'), END, START, ...bytesOf('assistant\n')];
  expect(tokenizer.encodeChat(chat)).toEqual(ids);

  const reply = await tokensOf(model.generate(chat, { maxTokens: 30, temperature: 0 }));
  expect(reply.map(({ id }) => id)).toEqual(await greedyIds(model, ids, 30));
  expect(textOf(reply)).toBe(tokenizer.decode(reply.map(({ id }) => id)));
  expect(await greedyIds(model, chat, 30, { stop: reply[2].id })).toEqual([reply[0].id, reply[1].id]);
  const stop = textOf(reply).match(/(?<=..)[!-~]/)[0];
  const stopped = await tokensOf(model.generate(chat, { maxTokens: 30, temperature: 0, stop }));
  expect(textOf(stopped)).toBe(textOf(reply).split(stop)[0]);
});

test('the end token of the settings ends a reply', async () => {
  const { greedy } = EXPECTED.qwen3;
  const model = await modelOf(folderOf('qwen3', { eos_token_id: [1, greedy[3]] }));
  expect(await greedyIds(model, IDS, 10)).toEqual(greedy.slice(0, 3));
});

test.each([
  ['a😀é', [], ['a', '', '', '', '😀', '', 'é']],
  ['a<b<c>d', ['<c>'], ['a', '', '<b', '', '', '']],
  ['a<c', ['<c>'], ['a', '', '<c']],
])('a stream of %s with the stops %j splits no character, and shows no stop', async (text, stop, pieces) => {
  const stream = new TextStream((await modelOf(ggufOf('llama'))).tokenizer, stop, []);
  const tokens = bytesOf(text).flatMap((id) => (stream.hasStopped ? [] : [...stream.push(id)]));
  expect([...tokens, ...stream.end()].map((token) => token.text)).toEqual(pieces);
});

test.each([
  [[], {}, 'INVALID_ARGUMENT', /empty/],
  [[288], {}, 'INVALID_ARGUMENT', /288 is out of range/],
  [[1.5], {}, 'INVALID_ARGUMENT', /1\.5/],
  [null, {}, 'INVALID_ARGUMENT', /prompt/],
  ['text', {}, 'FAILED_PRECONDITION', /no tokenizer/],
  [[1], { max_tokens: 3 }, 'INVALID_ARGUMENT', /max_tokens/],
  [[1], { temperature: -1 }, 'INVALID_ARGUMENT', /temperature/],
  [[1], { topP: 2 }, 'INVALID_ARGUMENT', /topP/],
])('the prompt %j with %j is refused', async (prompt, options, code, message) => {
  await expectRejection((await modelOf(folderOf('llama'))).generate(prompt, options).next(), code, message);
});

test.skipIf(onCpu).each(['llama', 'qwen2', 'qwen3'])(
  'a token of %s takes at most 10 dispatches a layer',
  async (name) => {
    const perToken = async (model) => {
      const cost = async (count) => (await costOf(() => greedyIds(model, [1], count))).dispatches;
      await cost(2);
      return ((await cost(6)) - (await cost(2))) / 4;
    };
    const model = await modelOf(folderOf(name), { quantize: 'q4_0', cacheDtype: 'float16' });
    const two = await perToken(model);
    model.clearCache();
    model.model.layers.pop().dispose();
    expect(two - (await perToken(model))).toBeLessThanOrEqual(10);
  },
);
