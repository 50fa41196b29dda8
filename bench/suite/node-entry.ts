// The script of the process that the harness forks.

import { WebSocket } from 'ws';
import './dawn.js';
import { answer } from './suite.js';
import { type Answer, type Call } from './calls.js';

Object.assign(globalThis, { WebSocket });

export type Request = Call | 'processor-time';

function processorTime(): Answer {
  const { user, system } = process.cpuUsage();
  return { value: (user + system) / 1000 };
}

process.on('message', async (request: Request) => {
  process.send!(request === 'processor-time' ? processorTime() : await answer(request));
});
// The peers' devices would keep the process alive.
process.on('disconnect', () => process.exit());
