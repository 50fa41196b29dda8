// Two stock TensorFlow servers, driven from here.

import * as gw from 'gradwire';
import { connectCluster, dataParallel, joinGroup } from 'gradwire/cluster';
import * as nn from 'gradwire/nn';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freeAddresses, startEtcd, startTasks } from '../../demo/cluster/servers.js';
import { batchesFrom, trainOnCluster } from '../../demo/cluster/training.js';
import { loadSubset } from '../../demo/fashion-mnist/files/subset.js';
import { RECIPE } from '../../demo/fashion-mnist/model.js';
import { Trainer } from '../../demo/fashion-mnist/training.js';
import { Master } from '../../src/cluster/tensorflow/master.js';
import { DTYPE_NAMES } from '../../src/protocol/dtype.js';
import { edgesOf } from '../io/export-dtypes.js';
import { useEngine } from '../support/engine.js';
import { plain, useFolder } from './python.js';

const [FIRST, SECOND] = ['/job:worker/task:0', '/job:worker/task:1'];
const M = [
  [1, 2],
  [3, 4],
];

useEngine();
const folder = useFolder();
let tasks, etcd;
beforeAll(
  async () => void ([tasks, etcd] = await Promise.all([startTasks(2), startEtcd(join(folder, 'etcd'))])),
);
afterAll(() => Promise.all([etcd, ...tasks].map((server) => server.kill())));

/** The nodes that are sent to the master from now on. */
function watchNodes() {
  const extend = vi.spyOn(Master.prototype, 'extend');
  onTestFinished(() => extend.mockRestore());
  return (op) =>
    extend.mock.calls
      .flatMap(([{ nodes }]) => nodes)
      .filter((node) => node.op === op)
      .map(({ device }) => device.slice(-1));
}

describe('a function on the cluster', () => {
  let cluster;
  beforeEach(async () => {
    cluster = await connectCluster(tasks[0].address, { timeout: 200_000 });
    return () => cluster.dispose();
  });

  test('runs each op on its task, and gives nested results', async () => {
    const tasksOf = watchNodes();
    const constant = gw.tensor(M);
    const f = cluster.jit((x) => ({
      product: gw.withDevice(SECOND, () => x.matMul(constant)),
      rest: [x.greater(2), gw.topk(x, 1).indices, gw.zeros([0]), 'text'],
    }));
    const { product, rest } = await f(gw.tensor(M));
    expect(cluster.tasks).toEqual([FIRST, SECOND]);
    expect(await product.array()).toEqual([
      [7, 10],
      [15, 22],
    ]);
    expect(await Promise.all(rest.map((x) => x.array?.() ?? x))).toEqual([
      [
        [0, 0],
        [1, 1],
      ],
      [[1], [1]],
      [],
      'text',
    ]);
    expect([...tasksOf('MatMul'), ...new Set(tasksOf('TopKV2'))]).toEqual(['1', '0']);
  });

  test('keeps a variable there until it is used here, and takes one that is assigned here', async () => {
    const tasksOf = watchNodes();
    const variable = gw.variable(2);
    cluster.place(variable, SECOND);
    const [double, read] = [
      cluster.jit(() => variable.assignAdd(variable)),
      cluster.jit(() => variable.add(0)),
    ];
    const [, , eight] = await Promise.all([double(), double(), read()]);
    expect([await eight.item(), await variable.item(), tasksOf('VarHandleOp')]).toEqual([8, 8, ['1']]);
    await cluster.fetch();
    expect(await variable.item()).toBe(8);

    const fetching = cluster.fetch();
    variable.assign(10);
    await Promise.all([fetching, double()]);
    expect(await variable.item()).toBe(20);
    expect(() => cluster.place(variable, FIRST)).toThrow(/before its first use/);
  });

  test('fetches a variable only for a use here: an op, a tape, jit, an update, an argument or dispose', async () => {
    const [weights, count] = [gw.variable(gw.ones([20_000])), gw.variable(gw.scalar(0, 'int32'), false)];
    const step = cluster.jit(() => (weights.assignAdd(weights), count.assignAdd(1)));
    const total = gw.jit(() => weights.mean());
    await step();
    const run = vi.spyOn(Master.prototype, 'run');
    onTestFinished(() => run.mockRestore());
    await Promise.all([step(), step()]);
    expect(run).toHaveBeenCalledTimes(2);

    expect([await total().item(), await count.item()]).toEqual([8, 3]);
    expect(run).toHaveBeenCalledTimes(3);
    void step();
    expect(await total().item()).toBe(16);
    void step();
    const tape = new gw.GradientTape();
    const loss = tape.record(() => weights.square().sum());
    expect(await tape.gradient(loss, weights).max().item()).toBe(64);
    void step();
    weights.assignAdd(1);
    await step();
    expect(await (await cluster.jit((x) => x.max())(weights)).item()).toBe(130);
    await step();
    await cluster.dispose();
    expect([await total().item(), await count.item()]).toEqual([260, 8]);
  });

  test('carries every dtype in arguments, constants, variables and results, and between tasks', async () => {
    const edges = DTYPE_NAMES.map(edgesOf);
    const variables = edges.map((x) => gw.variable(x, false));
    cluster.place(variables, SECOND);
    const joinedWith = (x, i, held) => gw.concat([x, edges[i].slice(1), held]);
    const f = cluster.jit((xs) =>
      xs.map((x, i) => {
        const joined = gw.withDevice(SECOND, () => joinedWith(x, i, variables[i]));
        variables[i].assign(x);
        return [joined, joined.gather(1), joined.slice(0, 0)];
      }),
    );
    const reversed = edges.map((x) => x.reverse());
    const expected = reversed.map((x, i) => [joinedWith(x, i, edges[i]), x.gather(1), x.slice(0, 0)]);
    const valuesOf = (tensors) => Promise.all(tensors.flat().map(plain));
    expect(await valuesOf(await f(reversed))).toEqual(await valuesOf(expected));
    expect(await valuesOf(variables)).toEqual(await valuesOf(reversed));
  });

  test('shares no variable with another client', async () => {
    const other = await connectCluster(`grpc://${tasks[1].address}`);
    onTestFinished(() => other.dispose());
    const counters = [cluster, other].map((each, i) => {
      const count = gw.variable(10 * i, true, 'count');
      return each.jit(() => (count.assignAdd(1), count.add(0)));
    });
    const counts = [];
    for (const next of [...counters, ...counters]) counts.push(await (await next()).item());
    expect(counts).toEqual([1, 11, 2, 12]);
  });

  test('draws the numbers of a local run, and has loops and branches', async () => {
    const program = (x) => {
      const [sum] = gw.scan((total, each) => [total.add(each), total], x, gw.randomUniform([5]));
      return gw.cond(
        sum.greater(0),
        () =>
          gw.whileLoop(
            (y) => y.less(100),
            (y) => y.mul(2),
            sum,
          ),
        () => sum,
      );
    };
    const twice = async (f) => (
      gw.setSeed(4),
      [await (await f(gw.scalar(1))).item(), await (await f(gw.scalar(1))).item()]
    );
    const [local, far] = [
      await twice(program),
      await twice(cluster.jit((x) => gw.withDevice(SECOND, () => program(x)))),
    ];
    expect(far).toEqual(local);
    expect(far[0]).not.toBe(far[1]);
  });

  test('reports the real error of one task, changes no variable, and goes on', async () => {
    const total = gw.variable(0);
    const add = cluster.jit((x) =>
      total.assignAdd(gw.withDevice(SECOND, () => gw.checkNumerics(x, 'the input'))),
    );
    await expect(add(gw.scalar(NaN))).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringMatching(/the input/),
    });
    await expect(add(gw.tensor([1]).gather(7))).rejects.toThrow(/index 7/);
    await add(gw.scalar(5));
    await cluster.fetch();
    expect(await total.item()).toBe(5);
  });

  test('leaves no tensor behind', async () => {
    const [x, before] = [gw.tensor(M), gw.memory().numTensors];
    const f = cluster.jit((y) => y.sum().add(x));
    for (let i = 0; i < 2; i++) gw.dispose(await f(Float32Array.of(1, 2)));
    await cluster.dispose();
    expect(gw.memory().numTensors).toBe(before);
  });

  test('refuses what it cannot do', async () => {
    const f = cluster.jit(() => gw.ones([1]));
    expect(() => gw.ones([1]).to(SECOND)).toThrow(/runs only what a cluster's jit has traced/);
    expect(() => cluster.place(gw.variable(1), '/job:ps/task:0')).toThrow(/must be one of/);
    let taped;
    new gw.GradientTape().record(() => void (taped = f()));
    await expect(taped).rejects.toThrow(/no tape or trace/);
    await cluster.dispose();
    await expect(f()).rejects.toMatchObject({ code: 'FAILED_PRECONDITION' });
    await expect(connectCluster('localhost')).rejects.toThrow(/like "localhost:2222"/);
    await expect(connectCluster((await freeAddresses(1))[0], { timeout: 300 })).rejects.toMatchObject({
      code: 'UNAVAILABLE',
    });
  });

  test('computes the gradient of each share on its own task', async () => {
    const tasksOf = watchNodes();
    const model = RECIPE.createModel();
    const loss = dataParallel(cluster.tasks, (x) => model.call(x).square().mean());
    await cluster.jit((x) => nn.sgd().minimize(() => loss(x), model.parameters()))(gw.ones([4, 784]));
    expect(tasksOf('Conv2DBackpropFilter').sort()).toEqual(['0', '1']);
    expect(tasksOf('MatMul').sort().join('')).toBe('000000111111');
  });
});

describe("the demo's training", () => {
  const STEPS = 30;
  let data, unbroken;

  async function train(name, more = {}) {
    const [trainer, losses] = [new Trainer(RECIPE, data), []];
    const group = await joinGroup(name, { etcd: etcd.address });
    await trainOnCluster(trainer, {
      address: tasks[0].address,
      group,
      checkpoint: join(folder, `${name}.safetensors`),
      stepsPerCheckpoint: 10,
      steps: STEPS,
      ...more,
      onStep: (step, loss) => (losses.push([step, loss]), more.onStep?.(step)),
    }).finally(() => group.leave());
    return { losses, answers: await trainer.model.call(gw.ones([1, 784])).array() };
  }

  beforeAll(async () => {
    data = await loadSubset((url) => readFile(url));
    await gw.init({ device: 'cpu', threads: 3 });
    unbroken = await train('unbroken');
  });

  test('has the losses of a local run', async () => {
    const trainer = new Trainer(RECIPE, data);
    const { model, optimizer } = trainer;
    const batches = batchesFrom(trainer, 0);
    expect(unbroken.losses.length).toBe(STEPS);
    for (const [, loss] of unbroken.losses) {
      const { x, y } = (await batches.next()).value;
      expect(loss).toBeCloseTo(
        await optimizer.minimize(() => nn.losses.crossEntropy(y, model.call(x)), model.parameters()).item(),
        3,
      );
    }
  });

  test('writes no checkpoint unless it leads', async () => {
    const leader = await joinGroup('follower', { etcd: etcd.address });
    onTestFinished(() => leader.leave());
    await leader.isLeader();
    await train('follower', { steps: 10 });
    expect(['unbroken', 'follower'].map((name) => existsSync(join(folder, `${name}.safetensors`)))).toEqual([
      true,
      false,
    ]);
  });

  test('gives UNAVAILABLE when a task is killed, and resumes with nothing lost', async () => {
    const codes = [];
    const resumed = await train('killed', {
      onStep: (step) => step === 15 && codes.length === 0 && tasks[1].kill(),
      onLost: ({ code }) => (codes.push(code), codes.length === 1 && tasks[1].start()),
    });
    expect(codes).toEqual(['UNAVAILABLE']);
    expect(resumed).toEqual({
      ...unbroken,
      losses: [...unbroken.losses.slice(0, 15), ...unbroken.losses.slice(10)],
    });
  });
});
