// Every primitive that the cases reach must pass the server's checks, and give the same values there.

import * as gw from 'gradwire';
import { connectRemote } from 'gradwire/cluster';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { placement } from '../../src/core/placement.js';
import { testCases } from '../support/conformance.js';
import { startServer, token } from '../support/server.js';

let server, remote;
beforeAll(async () => void (server = await startServer()));
afterAll(() => (remote.dispose(), server.close()));

testCases('cases.jsonl');
testCases('more-cases.jsonl');

// `withDevice` cannot span an await.
beforeEach(async () => {
  remote ??= await connectRemote('remote:cases', server.url, { token, timeout: 60_000 });
  placement.device = placement.custom.get(remote.name)();
  return () => (placement.device = undefined);
});

test('the cases ran on the server', async () => {
  expect(gw.ones([2]).device).toBe('remote:cases');
  expect((await remote.stats()).dispatches).toBeGreaterThan(1000);
});
