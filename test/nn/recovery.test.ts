// What fit does when its engine is lost. e2e/faults.spec.ts causes each kind of loss in the installed package.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { running } from '../../src/core/engine.js';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, range } from '../support/values.js';

const loseEngine = () => running().close({ code: 'UNAVAILABLE', message: 'a loss' });

const batches = () => range(4).map((i) => ({ x: [[i / 4]], y: [[i]] }));

/** Loses the engine at each of the reports with these numbers. */
async function train(data, lostAt, options) {
  const model = nn.dense(1, 1, { kernelInitializer: nn.initializers.zeros });
  let count = 0;
  const reports = await nn.fit(model, data, {
    loss: nn.losses.meanSquaredError,
    optimizer: nn.adam({ learningRate: 0.1 }),
    epochs: 2,
    onStep: () => lostAt.includes(count++) && loseEngine(),
    ...options,
  });
  return [reports, await model.call([[1]]).item()];
}

describe('after a loss', () => {
  useEngine();

  test.each([
    ['an array of batches', batches(), 0],
    ['a function of the epoch', batches, undefined],
  ])('fit goes on with %s, and learns the same bits', async (_, data, checkpointEvery) => {
    const expected = await train(data, []);
    expect(await train(data, [5], { checkpointEvery })).toEqual(expected);
  });

  test('fit brings back halves with their master values, and float64 on the CPU', async () => {
    const run = async (lostAt) => {
      gw.setSeed(1);
      const model = nn.sequential([nn.dense(1, 3).cast('bfloat16'), nn.dense(3, 1).cast('float64')]);
      const column = (dtype) => gw.tensor([1, 2, 3, 4], [4, 1], dtype);
      let count = 0;
      const reports = await nn.fit(
        model,
        { x: column('bfloat16'), y: column('int64') },
        {
          loss: nn.losses.meanSquaredError,
          optimizer: nn.adam(),
          batchSize: 1,
          epochs: 4,
          checkpointEvery: 0,
          onStep: () => count++ === lostAt && loseEngine(),
        },
      );
      return [reports, await arraysOf(Object.values(model.parameters()))];
    };
    const expected = await run();
    expect(await run(5)).toEqual(expected);
  });

  test('onResume says where the run goes on, and may make the tensors of the data again', async () => {
    const [expected, resumes] = [await train(batches, []), []];
    const upload = () => batches().map(({ x, y }) => ({ x: gw.tensor(x), y }));
    let uploaded = upload();
    const onResume = ({ epoch, step, error }) => {
      resumes.push([epoch, step, error.code]);
      uploaded = upload();
    };
    expect(await train(() => uploaded, [6], { onResume, checkpointEvery: 3600 })).toEqual(expected);
    expect(resumes).toEqual([[0, 1, 'UNAVAILABLE']]);
  });

  test('fit gives up at the third loss from one checkpoint', async () => {
    let resumes = 0;
    const training = train(batches, range(100), { checkpointEvery: 3600, onResume: () => resumes++ });
    await expectRejection(training, 'UNAVAILABLE', /a loss/);
    expect(resumes).toBe(2);
  });

  test('fit rejects without checkpoints, with data that cannot be repeated, and after a shutdown', async () => {
    await expectRejection(train(batches, [1], { checkpointEvery: false }), 'UNAVAILABLE', /a loss/);
    await expectRejection(train(batches().values(), [0], { epochs: 1 }), 'UNAVAILABLE', /a loss/);
    await expect(train(batches, [], { onStep: gw.shutdown })).rejects.toThrow(/shut down/);
  });

  test('checkpointEvery must be a number of seconds or false', async () => {
    for (const checkpointEvery of [-1, NaN, true, '5'])
      await expectRejection(train(batches, [], { checkpointEvery }), 'INVALID_ARGUMENT', /checkpointEvery/);
  });
});
