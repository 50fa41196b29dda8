// Puts WebGPU where a browser has it, which is where the peers look.

// jax-js's attention uses methods of iterators that Node 20 lacks.
import 'core-js/actual/iterator/index.js';
import { create, globals } from 'webgpu';

Object.assign(globalThis, globals);
// Node has a navigator of its own from version 21.
if (!('navigator' in globalThis)) Object.assign(globalThis, { navigator: { userAgent: 'Node.js' } });
Object.assign(navigator, { gpu: create([]) });
