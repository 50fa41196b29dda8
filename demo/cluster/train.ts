// Starts two TensorFlow tasks and etcd, trains the page's network on them, and tests it here.

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { joinGroup } from 'gradwire/cluster';
import { evaluate } from '../fashion-mnist/evaluation.js';
import { loadSubset } from '../fashion-mnist/files/subset.js';
import { RECIPE } from '../fashion-mnist/model.js';
import { Trainer } from '../fashion-mnist/training.js';
import { formatPercent } from '../shared/format.js';
import { startEtcd, startTasks } from './servers.js';
import { trainOnCluster } from './training.js';

const STEPS_PER_CHECKPOINT = 100;

const trainer = new Trainer(RECIPE, await loadSubset((url) => readFile(url)));
const folder = await mkdtemp(join(tmpdir(), 'gradwire-cluster-'));
const etcd = await startEtcd(join(folder, 'etcd'));
const tasks = await startTasks(2);
try {
  console.log(`Starting TensorFlow at ${tasks.map(({ address }) => address).join(' and ')}`);
  const group = await joinGroup('fashion-mnist', { etcd: etcd.address });
  let [start, total] = [0, 0];
  await trainOnCluster(trainer, {
    address: tasks[0].address,
    group,
    checkpoint: join(folder, 'checkpoint.safetensors'),
    stepsPerCheckpoint: STEPS_PER_CHECKPOINT,
    steps: trainer.steps,
    onStep(step, loss) {
      start ||= performance.now();
      total += loss;
      if (step % STEPS_PER_CHECKPOINT > 0) return;
      const seconds = (performance.now() - start) / 1000;
      console.log(`step ${step}: loss ${(total / STEPS_PER_CHECKPOINT).toFixed(4)}, ${seconds.toFixed(1)} s`);
      total = 0;
    },
    onLost: ({ message }) => console.error(`${message}\nWaiting for the tasks to come back`),
  });
  await group.leave();
  const { accuracy } = await evaluate(trainer.model, trainer.data.test);
  console.log(`Test accuracy of the fetched weights: ${formatPercent(accuracy, 2)}`);
} finally {
  await Promise.all([etcd, ...tasks].map((server) => server.kill()));
  await rm(folder, { recursive: true });
}
