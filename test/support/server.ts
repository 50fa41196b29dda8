import { connectRemote } from 'gradwire/cluster';
import { onTestFinished } from 'vitest';
import { serve } from '../../src/cluster/server/server.js';
import { settingsOf } from '../../src/cluster/server/settings.js';
import { options } from './engine.js';

export const token = 'a token of sixteen or more';

/** A server on the device under test, with the flags of `gradwire serve`. */
export const startServer = (...flags) =>
  serve(
    settingsOf(['--port', '0', '--token', token, '--device', options.device, '--threads', '1', ...flags]),
  );

/** These two last until the end of the test. */
export async function serverWith(...flags) {
  const server = await startServer(...flags);
  onTestFinished(() => server.close());
  return server;
}

export async function remoteOf({ url }, name = 'remote:a', more = {}) {
  const remote = await connectRemote(name, url, { token, timeout: 60_000, ...more });
  onTestFinished(() => remote.dispose());
  return remote;
}
