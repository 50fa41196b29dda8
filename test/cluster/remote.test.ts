import * as gw from 'gradwire';
import { connectRemote } from 'gradwire/cluster';
import * as io from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freeAddresses } from '../../demo/cluster/servers.js';
import { running } from '../../src/core/engine.js';
import { queuedBatches } from '../../src/debug/queue.js';
import { options, useEngine } from '../support/engine.js';
import { remoteOf, serverWith, startServer, token } from '../support/server.js';

useEngine();

let server;
beforeAll(async () => void (server = await startServer()));
afterAll(() => server.close());

const M = [
  [1, 2],
  [3, 4],
];
const failing = (code, message = /./) => ({ code, message: expect.stringMatching(message) });
const countForEver = () =>
  gw.whileLoop(
    (x) => x.greater(-1),
    (x) => x.add(1),
    gw.scalar(0),
  );

describe('a remote device', () => {
  test('multiplies what lies on two others, also jitted and behind a backlog of copies', async () => {
    const [a, b] = await Promise.all([remoteOf(server, 'remote:a'), remoteOf(server, 'remote:b')]);
    const multiply = (x, y) => gw.withDevice(a.name, () => x.matMul(y));
    let far = gw.tensor(M).to(b.name);
    for (let i = 0; i < 50; i++) far = far.to(i % 2 ? b.name : a.name);
    for (const f of [multiply, gw.jit(multiply)]) {
      const product = f(gw.tensor(M), far);
      expect(product.device).toBe('remote:a');
      expect([...(await product.data())]).toEqual([7, 10, 15, 22]);
    }
  });

  test('keeps every bit, in every dtype, and in a tensor of many frames', async () => {
    const { name } = await remoteOf(server);
    const large = new Int32Array(700_001).map((_, i) => i * 3001);
    for (const x of [
      gw.tensor([NaN, -0, Infinity, 1e-30]),
      gw.tensor([true, false]),
      gw.tensor(large),
      gw.zeros([0, 3]),
      gw.scalar(-0),
      gw.scalar(NaN),
    ])
      expect(Buffer.from((await x.to(name).data()).buffer).equals(Buffer.from((await x.data()).buffer))).toBe(
        true,
      );
    expect([...(await gw.withDevice(name, () => gw.fill([2], -Infinity)).data())]).toEqual([
      -Infinity,
      -Infinity,
    ]);
  });

  test('gives gradients back to the device of their source', async () => {
    const { name } = await remoteOf(server);
    const gradient = gw.grad((x) => x.to(name).square().sum())(gw.tensor([1, 2]));
    expect([gradient.device, await gradient.array()]).toEqual([gw.ones([1]).device, [2, 4]]);
  });

  test('runs loops and branches, and draws the same numbers', async () => {
    const { name } = await remoteOf(server);
    const program = () => {
      gw.setSeed(3);
      const [sum] = gw.scan((total, x) => [total.add(x), total], gw.scalar(0), gw.randomUniform([5]));
      const doubled = gw.whileLoop(
        (x) => x.less(100),
        (x) => x.mul(2),
        sum,
      );
      return gw.cond(
        doubled.greater(0),
        () => doubled.neg(),
        () => doubled,
      );
    };
    expect(await gw.withDevice(name, program).item()).toBe(await program().item());
  });

  test('trains with fit as a local one does, and its checkpoint restores here', async () => {
    const { name } = await remoteOf(server);
    const create = () => (
      gw.setSeed(1),
      nn.sequential({ hidden: nn.dense(2, 8, { activation: 'tanh' }), out: nn.dense(8, 1) })
    );
    const data = { x: gw.randomNormal([16, 2]), y: gw.randomNormal([16, 1]) };
    const train = async (model) => {
      gw.setSeed(2);
      await nn.fit(model, data, {
        loss: nn.losses.meanSquaredError,
        optimizer: nn.adam(),
        epochs: 3,
        batchSize: 8,
      });
      return model.call(data.x);
    };
    const far = gw.withDevice(name, create);
    const [here, there] = [await train(create()), await train(far)];
    expect(there.device).toBe(name);
    expect(await there.array()).toEqual(await here.array());

    const restored = create();
    await io.saveCheckpoint('mem://remote.safetensors', { variables: far.parameters() });
    await io.restoreCheckpoint('mem://remote.safetensors', { variables: restored.parameters() });
    expect(await restored.call(data.x).array()).toEqual(await here.array());
  });

  test('is not read for checkpoints that fit could not resume from', async () => {
    const remote = await remoteOf(server);
    const [model, x] = gw.withDevice(remote.name, () => [nn.dense(2, 2), gw.ones([4, 2])]);
    const read = vi.spyOn(x.handle.device.connection, 'read');
    await nn.fit(model, { x, y: x }, { loss: nn.losses.meanSquaredError, optimizer: nn.sgd() });
    expect(read.mock.calls.map(([{ shape }]) => shape)).toEqual([[1]]);
  });

  test('takes one message for 1,000 eager ops and their read', async () => {
    const remote = await remoteOf(server);
    const x = gw.tensor([1, 2]).to(remote.name);
    await gw.sync();
    const before = await remote.stats();
    const sum = await gw.tidy(() => Array.from({ length: 1000 }).reduce((y) => y.add(x), x)).data();
    const after = await remote.stats();
    expect([...sum]).toEqual([1001, 2002]);
    expect(after.messages - before.messages).toBe(1);
  });

  test('fails only what depends on a bad index, on either side of a copy', async () => {
    const { name } = await remoteOf(server);
    const table = gw.tensor([10, 20]);
    for (const bad of [table.to(name).gather([7]).to(table.device), table.gather([7]).to(name).add(1)])
      await expect(bad.data()).rejects.toMatchObject(failing('INVALID_ARGUMENT', /index 7/));
    expect(await table.to(name).gather([1]).array()).toEqual([20]);
  });

  test('leaves the count of queued ops right while local work waits for its values', async () => {
    const x = gw
      .tensor([1, 2])
      .to((await remoteOf(server)).name)
      .to(options.device);
    for (let i = 0; i < 1500; i++) x.neg().dispose();
    expect(queuedBatches(running()).flat().length).toBe(1501);
    await gw.sync();
  });

  test('is cancelled by a signal', async () => {
    const { name } = await remoteOf(server);
    const reading = gw.read(() => gw.withDevice(name, countForEver), { signal: AbortSignal.timeout(200) });
    await expect(reading).rejects.toMatchObject({ code: 'CANCELLED' });
    expect(await gw.scalar(1).to(name).add(2).item()).toBe(3);
  });

  test('outlives the local engine', async () => {
    const { name } = await remoteOf(server);
    const x = gw.withDevice(name, () => gw.tensor([1, 2]));
    await gw.shutdown();
    expect(await x.add(x).array()).toEqual([2, 4]);
  });
});

describe('connecting', () => {
  test('replaces and removes one device while the others keep their tensors', async () => {
    const [a, b] = await Promise.all([remoteOf(server, 'remote:a'), remoteOf(server, 'remote:b')]);
    const local = gw.variable(1);
    const [old, other] = [a, b].map(({ name }) => gw.withDevice(name, () => gw.variable(2)));
    const twice = gw.jit((x) => gw.withDevice('remote:a', () => x.add(x)));
    expect(await twice(local).item()).toBe(2);
    await expect(remoteOf(server, 'remote:a')).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });

    const [dead] = await freeAddresses(1);
    const update = remoteOf({ url: `ws://${dead}` }, 'remote:a', { replace: true, timeout: 200 });
    await expect(update).rejects.toMatchObject(failing('UNAVAILABLE', /not reached in 200 ms.*ECONNREFUSED/));
    expect(await old.item()).toBe(2);

    const next = await remoteOf(server, 'remote:a', { replace: true });
    expect(() => old.add(1)).toThrow(/remote:a.*replaced/);
    a.dispose();
    expect(await twice(local).item()).toBe(2);
    next.dispose();
    expect(() => local.to('remote:a')).toThrow(/remote:a/);
    expect(await other.add(local).item()).toBe(3);
  });

  test('retries until the server is there', async () => {
    const [address] = await freeAddresses(1);
    const connecting = remoteOf({ url: `ws://${address}` });
    await sleep(300);
    await serverWith('--port', address.split(':')[1]);
    expect(
      await gw
        .scalar(1)
        .to((await connecting).name)
        .item(),
    ).toBe(1);
  });

  test('a dropped link rejects what is pending, and local work goes on', async () => {
    const own = await startServer();
    const remote = await remoteOf(own);
    const endless = gw.withDevice(remote.name, countForEver);
    const pending = Promise.allSettled([
      endless.item(),
      endless
        .to(gw.ones([1]).device)
        .add(1)
        .item(),
    ]);
    await sleep(100);
    await own.close();
    expect((await pending).map(({ reason }) => reason.code)).toEqual(['UNAVAILABLE', 'UNAVAILABLE']);
    expect(await remote.closed).toMatchObject(failing('UNAVAILABLE', /^remote:a/));
    expect(() => endless.add(1)).toThrow(expect.objectContaining({ code: 'UNAVAILABLE' }));
    expect(await gw.add(1, 2).item()).toBe(3);
  });

  test('gives up on a server that falls silent', async () => {
    let isCut = false;
    const relay = createServer((near) => {
      const far = connect(Number(new URL(server.url).port), '127.0.0.1');
      near
        .on('close', () => far.destroy())
        .on('error', () => {})
        .pipe(far);
      far.on('data', (bytes) => isCut || near.write(bytes)).on('error', () => {});
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void relay.close());
    await once(relay, 'listening');
    const { name } = await remoteOf({ url: `ws://127.0.0.1:${relay.address().port}` });
    isCut = true;
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const reading = gw.withDevice(name, () => gw.ones([1])).item();
    vi.advanceTimersByTime(62_000);
    await expect(reading).rejects.toMatchObject(failing('UNAVAILABLE', /silent for 60000 ms/));
  });

  test.each([
    ['a bad name', 'gpu', {}, 'INVALID_ARGUMENT', /like "remote:gpu"/],
    ['no token', 'remote:a', { token: null }, 'INVALID_ARGUMENT', /token/],
    ['a wrong token', 'remote:a', { token: 'another' }, 'UNAUTHENTICATED', /another token/],
    ['a timeout of 0', 'remote:a', { timeout: 0 }, 'INVALID_ARGUMENT', /timeout/],
    ['an aborted signal', 'remote:a', { signal: AbortSignal.abort() }, 'CANCELLED', /signal/],
  ])('refuses %s', (_, name, more, code, message) =>
    expect(connectRemote(name, server.url, { token, ...more })).rejects.toMatchObject(failing(code, message)),
  );

  test('takes a token as a file holds it', async () => {
    expect((await remoteOf(server, 'remote:a', { token: `\uFEFF${token}\r\n` })).name).toBe('remote:a');
  });
});
