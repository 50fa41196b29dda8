// What gradwire/nn costs over code that is written by hand.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import type { Trial } from '../engines/engine.js';
import { gptDecoding } from '../engines/gradwire-gpt.js';
import { upload } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { GPT, gptDecodingInputs } from '../workloads/gpt.js';
import { CLASSES } from '../workloads/rows.js';
import { rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';
import { medianTimes } from './timing.js';

const [BATCH, STEPS_ON_CPU, STEPS_ON_WEBGPU] = [128, 100, 20];

export async function decodingShaders(): Promise<Finding[]> {
  let afterSecond = 0;
  const trial = gptDecoding(gptDecodingInputs(new RandomData()), async (count) => {
    const { pipelinesCompiled } = await gw.stats();
    if (count === 2) afterSecond = -pipelinesCompiled;
    if (count === GPT.decoded) afterSecond += pipelinesCompiled;
  });
  await trial.step();
  return [
    {
      title: 'Shaders that decoding compiles after its second token',
      value: afterSecond,
      unit: '',
      atMost: 0,
    },
  ];
}

/** Each trial is one shuffled epoch of the MLP, with its tracing, and reads every step's loss. */
export async function fitOverhead({ samples }: Setting): Promise<Finding[]> {
  const count = BATCH * ((await gw.init()).device === 'cpu' ? STEPS_ON_CPU : STEPS_ON_WEBGPU);
  const random = new RandomData();
  const [x, y] = [random.uniform([count, 784], 0, 1), random.labels(count, CLASSES)].map(upload);
  const activation = 'relu';
  const model = nn.sequential([
    nn.dense(784, 256, { activation }),
    nn.dense(256, 128, { activation }),
    nn.dense(128, CLASSES),
  ]);
  const [loss, optimizer] = [nn.losses.crossEntropy, nn.sgd()];

  async function byHand(): Promise<void> {
    const step = gw.jit((rows: gw.Tensor) =>
      optimizer.minimize(
        () => loss(y.gather(rows), model.call(x.gather(rows), { training: true })),
        model.parameters(),
      ),
    );
    const order = gw.tidy(() => gw.randomUniform([count]).argSort());
    const reads = [];
    for (let start = 0; start < count; start += BATCH) {
      const value = gw.tidy(() => step(order.slice(start, BATCH)));
      reads.push(value.item());
      value.dispose();
    }
    await Promise.all(reads);
    order.dispose();
    step.dispose();
  }
  const trialOf = (run: () => Promise<unknown>): Trial => ({
    step: () => run().then(() => []),
    dispose() {},
  });
  const trials = [() => nn.fit(model, { x, y }, { loss, optimizer, batchSize: BATCH }), byHand].map(trialOf);
  const [fitted, written] = await medianTimes(trials, samples);
  const detail = `${rounded(fitted)} ms / ${rounded(written)} ms`;
  return [
    {
      title: 'Time of an epoch: `fit` over a hand-written jitted loop',
      value: fitted / written,
      unit: 'x',
      detail,
      atMost: 1.05,
    },
  ];
}
