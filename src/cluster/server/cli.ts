#!/usr/bin/env node
// The `gradwire` command.

import { init, shutdown } from '../../hosts/node.js';
import { messageOf } from '../../protocol/status.js';
import { serve } from './server.js';
import { settingsOf, USAGE } from './settings.js';

async function start(args: string[]): Promise<void> {
  const settings = settingsOf(args);
  const { session, token, isTokenNew, tls } = settings;
  // A device that cannot start is better reported now than to each client.
  const info = await init({ device: session.device, ...session.deviceOptions }).finally(shutdown);
  const { url } = await serve({ ...settings, session: { ...session, device: info.device } });
  console.log(`Serving ${info.device === 'cpu' ? 'the CPU' : info.adapter} at ${url}`);
  if (isTokenNew) console.log(`Token: ${token}`);
  if (!tls && !/^ws:\/\/(127\.|\[::1\])/.test(url))
    console.error('Without --cert and --key, the token and all tensors cross the network in the clear.');
}

const [command, ...args] = process.argv.slice(2);
if ([command, ...args].some((word) => word === '--help' || word === '-h')) console.log(USAGE);
else if (command !== 'serve') {
  console.error(USAGE);
  process.exitCode = 2;
} else {
  start(args).catch((error) => {
    console.error(`gradwire serve: ${messageOf(error)}`);
    process.exitCode = 1;
  });
}
