import * as gw from 'gradwire';
import { loadLanguageModel } from 'gradwire/text';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchFolder, serve, tagging } from '../io/support.js';
import { useEngine } from '../support/engine.js';
import { randomBlocks } from '../support/gguf.js';
import { expectClose, expectRejection } from '../support/values.js';
import {
  EXPECTED,
  folderOf,
  ggufOf,
  jsonOf,
  modelOf,
  someLogits,
  TEMPLATE,
  TOKENIZER_FILES,
} from './seeded.js';

useEngine();

const isQwen = (model) => expectClose(someLogits(model), EXPECTED.qwen3.logits, 2e-5);
const withTokenizer = async () => ({ ...(await folderOf('qwen3')), ...TOKENIZER_FILES });

test('a folder opens by its path, by one of its files, and as dropped files', async () => {
  const [folder, files] = [scratchFolder(), await withTokenizer()];
  for (const [name, bytes] of Object.entries(files)) writeFileSync(`${folder}/${name}`, bytes);
  const dropped = Object.entries(files).map(([name, bytes]) => new File([bytes], name));
  for (const source of [folder, `${folder}/config.json`, `${folder}/model.safetensors`, dropped]) {
    const model = await modelOf(source);
    await isQwen(model);
    expect(model.tokenizer.encode('hello')).toEqual([259]);
  }
});

test('a folder with only a GGUF file opens it', async () => {
  const folder = scratchFolder();
  writeFileSync(`${folder}/Model-Q4_0.gguf`, ggufOf('qwen3'));
  await isQwen(await modelOf(folder));
});

test.each([
  ['a folder', withTokenizer, ''],
  ['a GGUF file', () => ({ 'm.gguf': ggufOf('qwen3') }), 'm.gguf'],
])('%s on a server reports progress, and opens from the cache offline', async (_, filesOf, name) => {
  const files = await filesOf();
  const { origin, stop } = await serve(files, { headers: tagging(files) });
  const [cache, reports] = [scratchFolder(), []];
  await isQwen(await modelOf(`${origin}/${name}`, { cache, onProgress: (report) => reports.push(report) }));
  expect(reports.at(-1).done).toBeGreaterThan(300_000);
  stop();
  const model = await modelOf(`${origin}/${name}`, { cache });
  await isQwen(model);
  expect(model.tokenizer.encode('hello')).toEqual([259]);
});

test('files that Windows has saved give the same chat', async () => {
  const marked = (bytes) => Buffer.concat([Buffer.from('\uFEFF'), bytes]);
  const files = {
    ...(await withTokenizer()),
    'chat_template.jinja': Buffer.from(TEMPLATE.replaceAll('\n', '\r\n')),
  };
  const texts = Object.entries(files).map(([name, bytes]) => [
    name,
    name.endsWith('tensors') ? bytes : marked(bytes),
  ]);
  const [plain, saved] = [await modelOf(withTokenizer()), await modelOf(Object.fromEntries(texts))];
  const chat = [{ role: 'user', content: 'hi' }];
  expect(saved.tokenizer.encodeChat(chat)).toEqual(plain.tokenizer.encodeChat(chat));
});

const changed = (changes) => () => folderOf('qwen3', changes);
const replaced = (name, change) => async () => {
  const files = await withTokenizer();
  return { ...files, [name]: change(files[name]) };
};

// prettier-ignore
test.each([
  ['another architecture', changed({ model_type: 'gemma3' }), 'UNIMPLEMENTED', /"gemma3".*only llama/],
  ['another activation', changed({ hidden_act: 'gelu' }), 'UNIMPLEMENTED', /hidden_act is "gelu"/],
  ['another scaling', changed({ rope_scaling: { rope_type: 'longrope' } }), 'UNIMPLEMENTED', /longrope/],
  ['a partial rotation', changed({ partial_rotary_factor: 0.5 }), 'UNIMPLEMENTED', /partial_rotary_factor/],
  ["GPTQ's weights", changed({ quantization_config: { bits: 4 } }), 'UNIMPLEMENTED', /quantization_config/],
  ['more layers than weights', changed({ num_hidden_layers: 1e9 }), 'DATA_LOSS', /no tensor "model.layers.2/],
  ['fewer layers than weights', changed({ num_hidden_layers: 1 }), 'UNIMPLEMENTED', /layers\.1.*no place/],
  ['another width', changed({ intermediate_size: 128 }), 'DATA_LOSS', /gate_proj.*\[96, 64\].*\[128, 64\]/],
  ['a setting that is missing', changed({ hidden_size: null }), 'DATA_LOSS', /hidden_size.*missing/],
  ['truncated weights', replaced('model.safetensors', (bytes) => bytes.slice(0, -9)), 'DATA_LOSS', /truncated/],
  ['a truncated tokenizer', replaced('tokenizer.json', (bytes) => bytes.slice(0, -9)), 'DATA_LOSS', /tokenizer\.json/],
  ['a tokenizer that is none', replaced('tokenizer.json', () => jsonOf({})), 'DATA_LOSS', /tokenizer\.json/],
  ['no weights', async () => ({ 'config.json': (await folderOf('qwen3'))['config.json'] }), 'NOT_FOUND', /model\.safetensors/],
  ['GGUF of another architecture', () => ggufOf('qwen3', { 'general.architecture': 'phi3' }), 'UNIMPLEMENTED', /"phi3"/],
  ['GGUF with an unknown setting', () => ggufOf('qwen3', { 'qwen3.logit_scale': 0.5 }), 'UNIMPLEMENTED', /logit_scale/],
  ['GGUF with experts', () => ggufOf('llama', { 'llama.expert_count': 8 }), 'UNIMPLEMENTED', /expert_count/],
  ['GGUF with unknown word breaks', () => ggufOf('llama', { 'tokenizer.ggml.pre': 'falcon' }), 'UNIMPLEMENTED', /"falcon"/],
  ['GGUF of another type', () => ggufOf('llama', {}, { 'token_embd.weight': randomBlocks('q2_k', [72, 256]) }), 'UNIMPLEMENTED', /Q2_K/],
  ['truncated GGUF', () => ggufOf('qwen3').slice(0, -100), 'DATA_LOSS', /truncated/],
  ['a web page called GGUF', () => ({ 'm.gguf': Buffer.from('<!DOCTYPE html><html></html>') }), 'INVALID_ARGUMENT', /m\.gguf.*HTML/],
])('a model with %s is refused, and leaves nothing', async (_, sourceOf, code, message) => {
  const source = await sourceOf();
  const before = gw.memory().numTensors;
  await expectRejection(loadLanguageModel(source), code, message);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('an abort while it loads leaves nothing', async () => {
  const [source, controller] = [await folderOf('qwen3'), new AbortController()];
  const before = gw.memory().numTensors;
  const onProgress = ({ done }) => done > 100_000 && controller.abort();
  const options = { quantize: 'q8_0', signal: controller.signal, onProgress };
  await expectRejection(loadLanguageModel(source, options), 'CANCELLED', /loadLanguageModel/);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('a bad option is refused', async () => {
  await expectRejection(loadLanguageModel('m.gguf', { quantize: 'q4_k' }), 'INVALID_ARGUMENT', /q4_k/);
  await expectRejection(loadLanguageModel('m.gguf', { dtype: 'float16' }), 'INVALID_ARGUMENT', /dtype/);
});
