import { connectRemote } from 'gradwire/cluster';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WaitingRoom } from '../../src/cluster/server/waiting-room.js';
import { token } from '../support/server.js';

test('clients get their turns in order, wait past their timeout, and may leave', async () => {
  const room = new WaitingRoom(1);
  const turns = [];
  const server = createServer().on('upgrade', ({ url, headers }, socket) => {
    onTestFinished(() => socket.destroy());
    room.enter(socket, headers, () => new Promise((end) => turns.push({ url, end })));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const clients = {};
  for (const [name, timeout] of Object.entries({
    first: 60_000,
    leaving: 60_000,
    patient: 1500,
    last: 60_000,
  })) {
    const controller = new AbortController();
    const url = `ws://127.0.0.1:${server.address().port}/${name}`;
    const outcome = connectRemote(`remote:${name}`, url, { token, timeout, signal: controller.signal });
    clients[name] = { controller, outcome: outcome.catch(({ code }) => code) };
    onTestFinished(() => controller.abort());
    await once(server, 'upgrade');
  }
  clients.leaving.controller.abort();
  await expect.poll(() => room.size).toBe(2);
  await new Promise((resolve) => setTimeout(resolve, 2000));

  turns[0].end();
  await expect.poll(() => turns.map(({ url }) => url)).toEqual(['/first', '/patient']);
  clients.patient.controller.abort();
  expect(await clients.patient.outcome).toBe('CANCELLED');
});
