// What a Node worker is started from.

import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { WorkerSource } from './node-thread.js';
import script from './node-worker.ts?script';

function findDawn(): string | undefined {
  try {
    return pathToFileURL(createRequire(import.meta.url).resolve('webgpu')).href;
  } catch {
    // The worker explains what to install.
    return undefined;
  }
}

export const workerSource = (): WorkerSource => ({ script, dawnUrl: findDawn() });
