// The script of the process that the harness forks. The peers look for WebGPU where a browser has it.

import { create, globals } from 'webgpu';
import { answer, type Call } from './suite.js';

Object.assign(globalThis, globals);
// Node has a navigator of its own from version 21.
if (!('navigator' in globalThis)) Object.assign(globalThis, { navigator: { userAgent: 'Node.js' } });
Object.assign(navigator, { gpu: create([]) });

process.on('message', (call: Call) => void answer(call).then((reply) => process.send!(reply)));
// The peers' devices would keep the process alive.
process.on('disconnect', () => process.exit());
