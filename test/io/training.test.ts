import * as gw from 'gradwire';
import { files, loadWeights, restoreCheckpoint, saveCheckpoint, saveWeights } from 'gradwire/io';
import { adam, rmsprop, schedules, sgd } from 'gradwire/nn';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection } from '../support/values.js';
import { arraysByName } from './support.js';

useEngine();

/** Each step draws its batch and its dropout, so its loss depends on every part of a checkpoint. */
function newRun(seed, optimizer = adam({ learningRate: 0.1 }), wrap = (f) => f) {
  gw.setSeed(seed);
  const variables = {
    dense: [{ w: gw.variable(gw.randomNormal([4, 3])), b: gw.variable(gw.zeros([3])) }],
    none: gw.variable(gw.zeros([0])),
  };
  const [{ w, b }] = variables.dense;
  const loss = () =>
    gw
      .dropout(gw.randomNormal([8, 4]), 0.25)
      .matMul(w)
      .add(b)
      .sub(1)
      .square()
      .mean();
  const step = wrap(() => optimizer.minimize(loss, [w, b]));
  const train = (count) => Promise.all(Array.from({ length: count }, () => step().item()));
  return { state: { variables, optimizer }, train, w };
}

test.each([
  ['Adam', () => adam({ learningRate: 0.1 }), undefined],
  ['momentum', () => sgd({ momentum: 0.9 }), undefined],
  ['jitted Adam', () => adam({ learningRate: 0.1 }), gw.jit],
])('with %s, a resumed run gives the losses of an unbroken one', async (_, optimizer, wrap) => {
  const first = newRun(1, optimizer(), wrap);
  await first.train(3);
  first.state.optimizer.learningRate = 0.05;
  const saving = saveCheckpoint('mem://resumed', { ...first.state, step: 3, metadata: { epoch: '1' } });
  const unbroken = await first.train(4);
  await saving;
  for (const run of [newRun(2, optimizer(), wrap), first]) {
    expect(await restoreCheckpoint('mem://resumed', run.state)).toEqual({
      step: 3,
      metadata: { epoch: '1' },
    });
    expect(await run.train(4)).toEqual(unbroken);
  }
});

test('a schedule goes on from where it was saved', async () => {
  const [first, second] = [1, 2].map((seed) =>
    newRun(seed, rmsprop({ learningRate: schedules.linear(0.1, 6) })),
  );
  await first.train(3);
  await saveCheckpoint('mem://scheduled', first.state);
  const unbroken = await first.train(4);
  await restoreCheckpoint('mem://scheduled', second.state);
  expect(await second.train(4)).toEqual(unbroken);
});

test('a checkpoint from before the first step resets an optimizer that has gone on', async () => {
  const { state, train } = newRun(1, undefined, gw.jit);
  await saveCheckpoint('mem://start', state);
  const losses = await train(3);
  await restoreCheckpoint('mem://start', state);
  expect(await train(3)).toEqual(losses);
});

test('a checkpoint of version 1 opens whole', async () => {
  const { state, train } = newRun(9);
  const position = await restoreCheckpoint(
    join(import.meta.dirname, 'checkpoint-version-1.safetensors'),
    state,
  );
  expect([position, state.optimizer.learningRate]).toEqual([{ step: 3, metadata: { epoch: '1' } }, 0.05]);
  // The run that wrote it went on with these.
  await expectClose(gw.tensor(await train(3)), [1.4174151, 2.3247259, 2.0408895]);
});

test('several optimizers go by name, and a variable may have two', async () => {
  const make = () => {
    const w = gw.variable([1, 2]);
    const optimizer = { critic: adam(), actor: sgd({ momentum: 0.5 }) };
    const step = () => (
      Object.values(optimizer).forEach((each) => each.minimize(() => w.square().sum(), [w])),
      w.array()
    );
    return { variables: { w, tied: w }, optimizer, step };
  };
  const [{ step, ...first }, { step: resumed, ...second }] = [make(), make()];
  await step();
  await saveCheckpoint('mem://several', first);
  await restoreCheckpoint('mem://several', second);
  expect(await resumed()).toEqual(await step());
});

test('a restore lists every mismatch, and changes nothing', async () => {
  const saved = { a: gw.variable([1, 2]), b: gw.variable([1]), c: gw.variable([1]), d: gw.variable([1]) };
  await saveCheckpoint('mem://mismatch', { variables: saved, optimizer: adam() });
  const variables = {
    a: gw.variable([5, 6]),
    b: gw.variable([1, 1]),
    c: gw.variable(gw.tensor([1], [1], 'int32')),
    e: gw.variable([1]),
  };
  await expectRejection(
    restoreCheckpoint('mem://mismatch', { variables, optimizer: sgd() }),
    'INVALID_ARGUMENT',
    /"b" is float32 \[2\], but was saved as float32 \[1\]\n.*"c" is int32.*\n.*"e" is missing.*\n.*"d" was saved.*\n.*is sgd with 0 slots, but was saved as adam/,
  );
  expect(await variables.a.array()).toEqual([5, 6]);
});

test('any changed byte fails a restore, which changes nothing', async () => {
  const first = newRun(1);
  await first.train(1);
  await saveCheckpoint('mem://damaged', first.state);
  const bytes = await files.read('mem://damaged');
  const expected = await newRun(2).train(2);
  const { state, train } = newRun(2);
  for (let at = 0; at < bytes.length; at += 3)
    await expect(restoreCheckpoint(bytes.with(at, bytes[at] ^ 1), state), `byte ${at}`).rejects.toMatchObject(
      {
        code: expect.stringMatching(/DATA_LOSS|INVALID_ARGUMENT/),
      },
    );
  expect(await train(2)).toEqual(expected);
});

test('the variables alone open as weights, or restore without the optimizer', async () => {
  const { state, train, w } = newRun(1);
  await train(1);
  await saveCheckpoint('mem://plain', state);
  const weights = await arraysByName(await loadWeights('mem://plain'));
  expect(Object.keys(weights)).toEqual(['dense.0.w', 'dense.0.b', 'none']);
  const other = newRun(2);
  await restoreCheckpoint('mem://plain', { variables: other.state.variables });
  expect([weights['dense.0.w'], await other.w.array()]).toEqual([await w.array(), await w.array()]);
});

test('plain weights, a newer version and unsaved state are refused', async () => {
  const { state, train, w } = newRun(1);
  await train(1);
  await expectRejection(
    saveCheckpoint('mem://x', { ...state, variables: { w } }),
    'INVALID_ARGUMENT',
    /not among the variables/,
  );
  await expectRejection(
    saveCheckpoint('mem://x', { variables: { w: gw.ones([1]) } }),
    'INVALID_ARGUMENT',
    /must be a variable/,
  );
  await saveWeights('mem://x', { w });
  await expectRejection(restoreCheckpoint('mem://x', state), 'INVALID_ARGUMENT', /loadWeights/);
  await saveWeights('mem://x', { w }, { metadata: { 'gradwire-checkpoint': '{"version":3}' } });
  await expectRejection(restoreCheckpoint('mem://x', state), 'UNIMPLEMENTED', /version 3/);
});
