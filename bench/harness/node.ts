// Runs the suite in Node, where WebGPU is Dawn.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Request } from '../suite/node-entry.js';
import type { Answer } from '../suite/calls.js';
import { valueOf, type Host, type Launch } from './host.js';

function forkSuite(folder: string): Host {
  // Standard output is kept for the tables.
  const child = fork(join(folder, 'node-entry.mjs'), {
    serialization: 'advanced',
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const ended = once(child, 'exit').then(([code, signal]): Answer => ({
    error: `Node ended with ${signal ?? code}`,
  }));
  function send(request: Request): Promise<Answer> {
    if (!child.connected) return ended;
    child.send(request);
    return Promise.race([once(child, 'message').then(([answer]) => answer as Answer), ended]);
  }
  return {
    version: `Node ${process.versions.node}`,
    send,
    processorTime: async () => valueOf(await send('processor-time')),
    processes: async () => [child.pid!],
    async close(): Promise<void> {
      if (child.connected) child.disconnect();
      await ended;
    },
  };
}

/** `folder` holds the built suite. */
export const launchIn =
  (folder: string): Launch =>
  async () =>
    forkSuite(folder);
