import { joinGroup } from 'gradwire/cluster';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startEtcd } from '../../demo/cluster/servers.js';
import { FACTS } from '../cluster/group-facts.js';
import { useFolder } from './python.js';

const folder = useFolder();
let etcd;
beforeAll(async () => void (etcd = await startEtcd(join(folder, 'etcd'))));
afterAll(() => etcd.kill());

function newGroup() {
  const [id, joined] = [randomUUID(), []];
  onTestFinished(() => Promise.all(joined.map((group) => group.leave())));
  return async (name, options) =>
    joined[joined.push(await joinGroup(id, { name, etcd: etcd.address, ...options })) - 1];
}

test.each(Object.entries(FACTS))('%s', async (_, [expected, observe]) => {
  expect(await observe(newGroup())).toEqual(expected);
});

test('a leader that falls silent is replaced, and learns of it', async () => {
  const joinAs = newGroup();
  // With a timer that never fires, its lease is not renewed.
  vi.useFakeTimers({ toFake: ['setInterval'] });
  const silent = await joinAs('silent', { timeout: 2000 }).finally(() => vi.useRealTimers());
  const other = await joinAs('other', { timeout: 2000 });
  expect([await silent.isLeader(), await other.isLeader()]).toEqual([true, false]);
  await expect.poll(() => other.isLeader(), { timeout: 30_000 }).toBe(true);
  await expect(silent.isLeader()).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});

test('without etcd, a call is UNAVAILABLE', async () => {
  const group = await newGroup()('a');
  await etcd.kill();
  await expect(group.get('key')).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    message: expect.stringContaining(etcd.address),
  });
  await expect(joinGroup('tabs')).rejects.toThrow(/Give etcd/);
});
