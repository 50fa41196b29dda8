// The guards of `gradwire serve`, each on a server that the test starts.

import * as gw from 'gradwire';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { Assembler, framesOf, PROTOCOL, tokenProtocol } from '../../src/cluster/remote/wire.js';
import { settingsOf } from '../../src/cluster/server/settings.js';
import { useEngine } from '../support/engine.js';
import { remoteOf, serverWith, startServer, token } from '../support/server.js';
import { range } from '../support/values.js';

useEngine();

/** A client of the test's own making. `next` gives the server's next message. */
function rawClient({ url }, options = {}, protocols = [PROTOCOL, tokenProtocol(token)]) {
  const socket = new WebSocket(url, protocols, options);
  onTestFinished(() => socket.terminate());
  const [assembler, messages] = [new Assembler(Infinity), []];
  socket.on('message', (frame) => {
    const received = assembler.add(frame);
    if (received) socket.emit('whole', messages.push(received.message));
  });
  return { socket, next: async () => (messages.length || (await once(socket, 'whole')), messages.shift()) };
}

describe('the door', () => {
  test('is on loopback, and has a new token unless it is given one', async () => {
    const [first, second] = [settingsOf([]), settingsOf([])];
    expect(first.token).toMatch(/^.{32}$/);
    expect(first.token).not.toBe(second.token);
    expect((await serverWith()).url).toMatch(/^ws:\/\/127\.0\.0\.1:/);
  });

  test.each([
    [['--token', 'short'], /16 characters/],
    [['--port', 'http'], /--port must be a whole number/],
    [['--host', ''], /--host/],
    [['--cert', 'cert.pem'], /both --cert and --key/],
    [['--origin', '*'], /--origin must be like/],
    [['--tokn', 'x'], /--tokn/],
  ])('refuses the flags %j', (flags, message) => expect(() => settingsOf(flags)).toThrow(message));

  test('checks the origin, the token and the version', async () => {
    const server = await serverWith('--origin', 'https://app.example/page');
    const answer = async (...args) => (await rawClient(server, ...args).next()).ending?.code ?? 'admitted';
    for (const origin of ['https://other.example', 'null', 'http://localhost.example', 'http://app.example'])
      expect(await answer({ origin })).toBe('PERMISSION_DENIED');
    for (const origin of ['https://app.example', 'http://localhost:5173'])
      expect(await answer({ origin })).toBe('admitted');
    expect(await answer({}, [])).toBe('UNAUTHENTICATED');
    expect(await answer({}, ['gradwire.0', tokenProtocol(token)])).toBe('FAILED_PRECONDITION');
  });

  test('holds to its count of clients, and frees the place of one that has gone', async () => {
    const server = await serverWith('--max-clients', '1');
    const first = await remoteOf(server);
    await expect(remoteOf(server, 'remote:b')).rejects.toMatchObject({ code: 'RESOURCE_EXHAUSTED' });
    first.dispose();
    await expect
      .poll(async () => 'terms' in (await rawClient(server).next()), { timeout: 30_000 })
      .toBe(true);
  });

  test('lets a crowd in one after another, and none gives up while it waits', async () => {
    const server = await serverWith();
    const crowd = range(4 * availableParallelism());
    const remotes = await Promise.all(
      crowd.map((i) => remoteOf(server, `remote:${i}`, { timeout: undefined })),
    );
    const sums = remotes.map(({ name }, i) => gw.scalar(i).to(name).add(1).item());
    expect(await Promise.all(sums)).toEqual(crowd.map((i) => i + 1));
  });

  test('speaks TLS, to a client that trusts its certificate', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'gradwire-tls-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folder, name));
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
    const server = await serverWith('--cert', cert, '--key', key);
    await expect(remoteOf(server, 'remote:a', { timeout: 2000 })).rejects.toThrow(/self-signed/);
    const { name } = await remoteOf(server, 'remote:a', { ca: readFileSync(cert, 'utf8') });
    expect([server.url.slice(0, 4), await gw.tensor([1, 2]).to(name).sum().item()]).toEqual(['wss:', 3]);
  });
});

describe('a client', () => {
  test('has a memory quota of its own, and a limit on what it sends', async () => {
    const server = await serverWith('--memory', '32', '--max-message', '40');
    const [a, b] = await Promise.all([remoteOf(server, 'remote:a'), remoteOf(server, 'remote:b')]);
    const hold = ({ name }) => gw.withDevice(name, () => gw.randomUniform([5_000_000]));
    const [first, other] = [hold(a), hold(b)];
    for (const x of [first, other]) expect((await x.data()).length).toBe(5_000_000);
    await expect(hold(a).data()).rejects.toMatchObject({ code: 'RESOURCE_EXHAUSTED' });
    expect(() => gw.zeros([6_000_000]).to(a.name)).toThrow(/24000000 bytes.*--max-message/);
    expect(await first.max().item()).toBeLessThan(1);
  });

  test.each([
    ['reads', (x) => x.data()],
    ['uploads', (x) => gw.withDevice(x.device, () => gw.tensor(new Float32Array(x.size)).sum()).item()],
  ])('can abort work that more %s wait behind than the server holds', async (_, waitingCall) => {
    const { name } = await remoteOf(await serverWith('--max-message', '40'));
    const large = gw.withDevice(name, () => gw.randomUniform([4_000_000]));
    const controller = new AbortController();
    const endless = gw.withSignal(controller.signal, () =>
      gw.whileLoop(
        (x) => x.greater(-1),
        (x) => x.add(1),
        gw.scalar(0).to(name),
      ),
    );
    const outcome = endless.item().catch(({ code }) => code);
    const behind = range(7).map(() => waitingCall(large));
    await new Promise((resolve) => setImmediate(resolve));
    controller.abort();
    expect(await outcome).toBe('CANCELLED');
    expect(await Promise.all(behind)).toHaveLength(7);
  });

  test('is never dropped for being idle, unless the server is told to', () => {
    expect(settingsOf([]).session.keepAliveSeconds).toBeUndefined();
  });

  test('is collected when it has been idle, but not while it waits', async () => {
    const remote = await remoteOf(await serverWith('--keep-alive', '1'));
    const endless = () =>
      gw.whileLoop(
        (x) => x.greater(-1),
        (x) => x.add(1),
        gw.scalar(0).to(remote.name),
      );
    await expect(gw.read(endless, { signal: AbortSignal.timeout(1500) })).rejects.toMatchObject({
      code: 'CANCELLED',
    });
    expect(await remote.closed).toMatchObject({
      code: 'UNAVAILABLE',
      message: expect.stringMatching(/after 1 s without a call/),
    });
  });
});

describe('a message that is not valid', () => {
  let server;
  beforeAll(async () => void (server = await startServer('--max-message', '40')));
  afterAll(() => server.close());

  const call = (method, ...args) =>
    framesOf({
      id: '1',
      type: 'APPLY',
      path: [method],
      argumentList: args.map((value) => ({ type: 'RAW', value })),
    });
  const programOf = (...nodes) => ({
    nodes: nodes.map((node, output) => ({ label: 'test', inputs: [], output, ...node })),
    released: [],
    collected: [],
    forgotten: [],
  });
  const run = (...nodes) => call('run', programOf(...nodes));
  const of = (dtype, ...shape) => ({ op: 'Fill', attrs: { dtype, shape, value: 1 } });
  const upload = (dtype, data) => run({ op: 'Upload', attrs: { dtype, shape: [2], data } });
  const fill = (...shape) => of('float32', ...shape);

  test.each([
    ['text', ['hello'], 'INVALID_ARGUMENT', /JSON/],
    [
      'a write of a property',
      framesOf({ id: '1', type: 'SET', path: ['run'] }),
      'INVALID_ARGUMENT',
      /the type/,
    ],
    ['another method', call('reset', 'cpu'), 'INVALID_ARGUMENT', /the method/],
    ["another client's value", call('read', programOf(), 0), 'INVALID_ARGUMENT', /no value 0/],
    ['an unknown primitive', run({ op: 'constructor' }), 'INVALID_ARGUMENT', /no primitive/],
    [
      'shapes that do not fit',
      run(fill(2), fill(3), { op: 'Add', inputs: [0, 1] }),
      'INVALID_ARGUMENT',
      /\[2\]|Add/,
    ],
    ['text for a size', run(fill('1); //')), 'INVALID_ARGUMENT', /shape/],
    [
      'a short upload',
      run({ op: 'Upload', attrs: { dtype: 'int32', shape: [9], data: Int32Array.of(1) } }),
      'INVALID_ARGUMENT',
      /does not fill/,
    ],
    ['an upload of another class', upload('int64', Int32Array.of(1, 2)), 'INVALID_ARGUMENT', /BigInt64Array/],
    [
      'half of each complex number',
      upload('complex64', Float32Array.of(1, 2)),
      'INVALID_ARGUMENT',
      /does not fill/,
    ],
    ['a bool of 2', upload('bool', Uint8Array.of(1, 2)), 'INVALID_ARGUMENT', /0 or 1/],
    ['part of an element', ['{"$":"Uint16Array","bytes":3}'], 'INVALID_ARGUMENT', /3 bytes/],
    [
      'a bitcast to bool',
      run(of('uint8', 2), { op: 'Bitcast', inputs: [0], attrs: { dtype: 'bool' } }),
      'INVALID_ARGUMENT',
      /Bitcast/,
    ],
    [
      'a bitcast of too few bytes',
      run(of('uint8', 2), { op: 'Bitcast', inputs: [0], attrs: { dtype: 'int64' } }),
      'INVALID_ARGUMENT',
      /last axis of 8/,
    ],
    [
      'a dtype that no kernel takes',
      run(of('float16', 2), { op: 'Sum', inputs: [0], attrs: { axes: [0] } }),
      'INVALID_ARGUMENT',
      /Sum/,
    ],
    ['WGSL', run({ op: 'Custom', attrs: {} }), 'PERMISSION_DENIED', /no WGSL/],
    [
      'an array past the limit',
      ['{"$":"Int32Array","bytes":2000000000}'],
      'RESOURCE_EXHAUSTED',
      /limit of 41943040/,
    ],
  ])('ends only its own link: %s', async (_, frames, code, message) => {
    const [bad, good] = [rawClient(server), await remoteOf(server)];
    const kept = gw.withDevice(good.name, () => gw.tensor([1, 2]));
    await Promise.all([bad.next(), gw.sync()]);
    for (const frame of frames) bad.socket.send(frame);
    expect((await bad.next()).ending).toEqual({ code, message: expect.stringMatching(message) });
    expect(await kept.sum().item()).toBe(3);
  });

  test('is one with float64, for a server on WebGPU', async () => {
    const onGpu = await serverWith('--device', 'webgpu');
    const cast = { op: 'Cast', inputs: [0], attrs: { dtype: 'float64' } };
    for (const frames of [run(of('float64', 2)), run(fill(2), cast)]) {
      const { socket, next } = rawClient(onGpu);
      await next();
      for (const frame of frames) socket.send(frame);
      expect((await next()).ending.message).toMatch(/no float64/);
    }
  });
});

test("a user's op runs its fallback, and its WGSL only where that is allowed", async () => {
  const definition = {
    name: 'twice',
    inputs: ['x'],
    output: ([x]) => ({ shape: x.shape }),
    wgsl: 'fn compute(i: i32) -> f32 { return 2.0 * x[i]; }',
  };
  const [bare, withFallback] = [{}, { fallback: ([x]) => x.mul(2) }].map((more) =>
    gw.defineOp({ ...definition, ...more }),
  );
  const x = gw.tensor([1, 2]).to((await remoteOf(await serverWith())).name);
  for (const f of [bare, gw.jit((y) => bare(y))]) expect(() => f(x)).toThrow(/--allow-wgsl/);
  expect(await withFallback(x).array()).toEqual([2, 4]);
  const { name } = await remoteOf(await serverWith('--allow-wgsl', '--device', 'webgpu'), 'remote:b');
  expect(await bare(x.to(name)).array()).toEqual([2, 4]);
});

test('a client in an endless loop delays no other, and its place is free once it has gone', async () => {
  const server = await serverWith('--max-clients', '2');
  const [busy, other] = await Promise.all([remoteOf(server, 'remote:a'), remoteOf(server, 'remote:b')]);
  const endless = gw
    .whileLoop(
      (x) => x.greater(-1),
      (x) => x.add(1),
      gw.scalar(0).to(busy.name),
    )
    .item();
  expect(await gw.scalar(1).to(other.name).add(1).item()).toBe(2);
  busy.dispose();
  await expect(endless).rejects.toMatchObject({ code: 'CANCELLED' });
  await expect.poll(async () => 'terms' in (await rawClient(server).next()), { timeout: 30_000 }).toBe(true);
});
