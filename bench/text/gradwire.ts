import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { addLora, loadLanguageModel, type LanguageModel } from 'gradwire/text';
import type { Runner } from './runner.js';

let model: LanguageModel;

export const run: Runner = async ({ url, setup, promptLength, replyLength }) => {
  await gw.init(setup);
  model = await loadLanguageModel(url);
  return async (prompt) => {
    const [start, times] = [performance.now(), [] as number[]];
    const reply = model.generate(prompt, { maxTokens: replyLength, temperature: 0 });
    while (!(await reply.next()).done) times.push(performance.now());
    return {
      prompt: (1000 * promptLength) / (times[0] - start),
      decoding: (1000 * (times.length - 1)) / (times.at(-1)! - times[0]),
    };
  };
};

/** The dispatches for one more token of a reply. */
export async function dispatchesPerToken(): Promise<number> {
  const countFor = async (maxTokens: number): Promise<number> => {
    const before = await gw.stats();
    const reply = model.generate([0], { maxTokens, temperature: 0 });
    while (!(await reply.next()).done);
    return (await gw.stats()).dispatches - before.dispatches;
  };
  await countFor(1);
  return (await countFor(2)) - (await countFor(1));
}

/** The seconds for one step of LoRA on all the projections. */
export async function loraStep(tokens: number): Promise<number> {
  addLora(model, { targets: ['q', 'k', 'v', 'o', 'gate', 'up', 'down'].map((name) => `${name}_proj`) });
  const start = performance.now();
  await nn.fit(model, model.examples(['a'.repeat(tokens)]), {
    loss: nn.losses.crossEntropy,
    optimizer: nn.adamW(),
  });
  return (performance.now() - start) / 1000;
}

/** The bytes a second that a sum reads from 512 MiB. */
export async function bandwidth(): Promise<number> {
  using x = gw.randomUniform([2 ** 13, 2 ** 14]);
  let least = Infinity;
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    await gw.read(() => x.sum());
    least = Math.min(least, performance.now() - start);
  }
  return (1000 * 4 * x.size) / least;
}
