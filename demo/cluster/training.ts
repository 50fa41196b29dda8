// Trains the page's network on a cluster, and goes on from its last checkpoint when a task is lost.

import * as gw from 'gradwire';
import { connectCluster, dataParallel, type Cluster, type Group } from 'gradwire/cluster';
import * as io from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { batchOf, shuffledIndices, type Batch } from '../fashion-mnist/dataset.js';
import type { Trainer } from '../fashion-mnist/training.js';

export interface Run {
  readonly address: string;
  /** Only its leader writes the checkpoint. */
  readonly group: Group;
  readonly checkpoint: string;
  readonly stepsPerCheckpoint: number;
  readonly steps: number;
  onStep(step: number, loss: number): unknown;
  onLost(error: gw.GradwireError): unknown;
}

const hasCode = (error: unknown, code: gw.StatusCode): error is gw.GradwireError =>
  error instanceof gw.GradwireError && error.code === code;

/** The batches from a step on, in the order that the page takes them. */
export async function* batchesFrom(
  { data, recipe, stepsPerEpoch }: Trainer,
  first: number,
): AsyncGenerator<Batch> {
  for (let step = first; ;) {
    const order = await shuffledIndices(data.train, 100 + Math.floor(step / stepsPerEpoch));
    do {
      const start = (step % stepsPerEpoch) * recipe.batchSize;
      yield batchOf(data.train, order.subarray(start, start + recipe.batchSize));
    } while (++step % stepsPerEpoch > 0);
  }
}

async function trainFromCheckpoint(cluster: Cluster, trainer: Trainer, run: Run): Promise<void> {
  const { model, optimizer } = trainer;
  const state = { variables: model.parameters(), optimizer };
  // Without a checkpoint nothing has been fetched yet, so the variables are still as they started.
  const resumed = await io.restoreCheckpoint(run.checkpoint, state).catch((error) => {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
  });
  trainer.step = resumed?.step ?? trainer.step;

  const lossOf = dataParallel(cluster.tasks, (x: gw.Tensor, y: gw.Tensor) =>
    nn.losses.crossEntropy(y, model.call(x, { training: true })),
  );
  const takeStep = cluster.jit((x: gw.Tensor, y: gw.Tensor) =>
    optimizer.minimize(() => lossOf(x, y), state.variables),
  );
  let { step } = trainer;
  for await (const { x, y } of batchesFrom(trainer, step)) {
    if (step >= run.steps) return;
    const pixels = gw.tensor(x);
    const loss = await takeStep(pixels, y).finally(() => pixels.dispose());
    await run.onStep(++step, await loss.item());
    loss.dispose();
    if (step % run.stepsPerCheckpoint > 0 && step < run.steps) continue;
    await cluster.fetch();
    trainer.step = step;
    if (await run.group.isLeader()) await io.saveCheckpoint(run.checkpoint, { ...state, step });
  }
}

/** If the tasks are not back within the timeout of `connectCluster`, it rejects. */
export async function trainOnCluster(trainer: Trainer, run: Run): Promise<void> {
  for (;;) {
    const cluster = await connectCluster(run.address);
    try {
      return await trainFromCheckpoint(cluster, trainer, run);
    } catch (error) {
      if (!hasCode(error, 'UNAVAILABLE')) throw error;
      await run.onLost(error);
    } finally {
      await cluster.dispose();
    }
  }
}
