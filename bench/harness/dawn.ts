// Runs the suite in Node, on Dawn.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Answer, Call } from '../suite/suite.js';
import { withBuild } from './build.js';
import type { Host, Launch } from './host.js';

function forkSuite(folder: string): Host {
  // Standard output is kept for the tables.
  const child = fork(join(folder, 'node-entry.mjs'), {
    serialization: 'advanced',
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const ended = once(child, 'exit').then(([code, signal]): Answer => ({
    error: `Node ended with ${signal ?? code}`,
  }));
  return {
    version: `Node ${process.versions.node} on Dawn`,
    send(call: Call): Promise<Answer> {
      if (!child.connected) return ended;
      child.send(call);
      return Promise.race([once(child, 'message').then(([answer]) => answer as Answer), ended]);
    },
    async close(): Promise<void> {
      if (child.connected) child.disconnect();
      await ended;
    },
  };
}

export const onDawn = <T>(use: (launch: Launch) => Promise<T>): Promise<T> =>
  withBuild('node', (folder) => use(() => Promise.resolve(forkSuite(folder))));
