// The package's entry for Node: a worker thread, with Dawn for WebGPU if that is installed.

import { setHost } from '../core/engine.js';
import { workerSource } from './node-source.js';
import { startThread } from './node-thread.js';

export * from '../index.js';

setHost(() => startThread(workerSource()));
