import * as gw from 'gradwire';
import { restoreCheckpoint, saveCheckpoint } from 'gradwire/io';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FULL_RECIPE } from '../../demo/fashion-mnist/full-model.js';
import { loadFullDataset } from '../../demo/fashion-mnist/scripts/full-dataset.js';
import { reportTraining } from '../../demo/fashion-mnist/scripts/report.js';
import { Trainer } from '../../demo/fashion-mnist/training.js';
import { idxBytes, labelFile, labelsOf, pixelsOf } from './idx-bytes.js';

function folderOf(files: Record<string, Buffer>) {
  const folder = mkdtempSync(join(tmpdir(), 'gradwire-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
  return folder;
}

const blankImages = (count: number) =>
  Buffer.concat([idxBytes([count, 28, 28], []), Buffer.alloc(count * 784)]);

const wholeFiles = () => ({
  'train-images-idx3-ubyte': blankImages(60_000),
  'train-labels-idx1-ubyte.gz': gzipSync(labelFile(60_000)),
  't10k-images-idx3-ubyte.gz': gzipSync(blankImages(10_000)),
  't10k-labels-idx1-ubyte': labelFile(10_000),
});

test('a folder is read whether or not its files are gzipped', async () => {
  const { train, test } = await loadFullDataset(folderOf(wholeFiles()));
  expect([train.pixels.length, train.labels.length]).toEqual([60_000 * 784, 60_000]);
  expect(test.pixels.length).toBe(10_000 * 784);
  expect(test.labels).toEqual(labelsOf(10_000));
});

test('missing files are named, with the ways to get them', async () => {
  const folder = folderOf({
    'train-images-idx3-ubyte.gz': Buffer.of(),
    'train-labels-idx1-ubyte': Buffer.of(),
  });
  await expect(loadFullDataset(folder)).rejects.toThrow(
    /lacks t10k-images-idx3-ubyte.gz, t10k-labels-idx1-ubyte.gz\..*install dataset-fashion-mnist.*-- FOLDER/s,
  );
});

test('a part of the data set is refused', async () => {
  const folder = folderOf({ ...wholeFiles(), 't10k-labels-idx1-ubyte': labelFile(2000) });
  await expect(loadFullDataset(folder)).rejects.toThrow('holds 2,000 labels, where Fashion-MNIST has 10,000');
});

test.each([
  { accuracies: [0.93, 0.9159], exitCode: 1 },
  { accuracies: [0.5, 9160 / 10_000], exitCode: 0 },
  { accuracies: [NaN], exitCode: 1 },
])('the last of the accuracies $accuracies gives exit code $exitCode', async ({ accuracies, exitCode }) => {
  const spies = (['log', 'error'] as const).map((name) => vi.spyOn(console, name).mockReturnValue());
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  async function train(report) {
    for (const accuracy of accuracies) {
      const score = { loss: 0, accuracy };
      await report({ epochs: 1, train: score, test: score });
    }
  }
  expect(await reportTraining({ train }, 0.916)).toBe(exitCode);
});

test('the full network, stopped inside an epoch and restored, ends as an unbroken run does', async () => {
  const examples = (count) => ({ pixels: pixelsOf(count), labels: labelsOf(count) });
  const newTrainer = () => {
    const recipe = { ...FULL_RECIPE, epochs: 2, batchSize: 2 };
    const trainer = gw.withDevice(
      'cpu',
      () => new Trainer(recipe, { train: examples(11), test: examples(3) }),
    );
    onTestFinished(() => trainer.dispose());
    return trainer;
  };
  const stateOf = ({ model, optimizer }) => ({ variables: model.parameters(), optimizer });
  const lastTestOf = async (trainer) => {
    let last;
    await trainer.train((progress) => (last = progress));
    expect(last.epochs).toBe(2);
    return last.test;
  };
  const unbroken = await lastTestOf(newTrainer());

  const [stopped, stop] = [newTrainer(), new AbortController()];
  await expect(stopped.train(() => stop.abort(), stop.signal)).rejects.toThrow('aborted');
  expect(stopped.step % stopped.stepsPerEpoch).toBeGreaterThan(0);
  await saveCheckpoint('mem://full', { ...stateOf(stopped), step: stopped.step });

  const resumed = newTrainer();
  resumed.step = (await restoreCheckpoint('mem://full', stateOf(resumed))).step;
  expect(await lastTestOf(resumed)).toEqual(unbroken);
  expect(unbroken.loss).toBeGreaterThan(0);
});
