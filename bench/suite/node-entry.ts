// The script of the process that the harness forks. The peers look for WebGPU where a browser has it.

import { create, globals } from 'webgpu';
import { WebSocket } from 'ws';
import { answer, type Answer, type Call } from './suite.js';

Object.assign(globalThis, globals, { WebSocket });
// Node has a navigator of its own from version 21.
if (!('navigator' in globalThis)) Object.assign(globalThis, { navigator: { userAgent: 'Node.js' } });
Object.assign(navigator, { gpu: create([]) });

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
