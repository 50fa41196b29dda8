// The package's entry for browsers.

import type { Thread } from '../core/connection.js';
import { setHost, type InitOptions } from '../core/engine.js';
import { GradwireError, messageOf, type Status } from '../protocol/status.js';
import script from '../worker/browser-entry.ts?script';

export * from '../index.js';

const ADVICE =
  'If the page has a Content Security Policy, serve gradwire/worker.js from its own origin and pass that ' +
  'URL to init({ worker }) before any op';

/** A blob is the one form of worker that every bundler and a CDN accept. */
let blobUrl: string | undefined;

function createWorker(given: InitOptions['worker']): Worker {
  try {
    if (given instanceof Worker) return given;
    const url = given ?? (blobUrl ??= URL.createObjectURL(new Blob([script], { type: 'text/javascript' })));
    return new Worker(url, { name: 'gradwire' });
  } catch (error) {
    throw new GradwireError('UNAVAILABLE', `the worker did not start: ${messageOf(error)}. ${ADVICE}`);
  }
}

setHost((given): Thread => {
  const worker = createWorker(given);
  const failure = new Promise<Status>((resolve) => {
    worker.addEventListener('error', ({ message }) => {
      const source = typeof given === 'string' || given instanceof URL ? ` from ${String(given)}` : '';
      // Only a script that has begun to run has a message to give.
      if (message) resolve({ code: 'INTERNAL', message: `the worker${source} failed: ${message}` });
      else resolve({ code: 'UNAVAILABLE', message: `the worker did not load${source}. ${ADVICE}` });
    });
  });
  return { endpoint: worker, failure, terminate: () => worker.terminate() };
});
