// The package's entry for Node: a worker thread, with Dawn for WebGPU if that is installed.

import { wrap } from 'comlink';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import type { Thread } from '../core/connection.js';
import { setHost } from '../core/engine.js';
import type { Engine } from '../protocol/program.js';
import type { Status } from '../protocol/status.js';
import script from '../worker/node-entry.ts?script';

export * from '../index.js';

const LONGEST_EXIT_WAIT_MS = 30_000;

function findDawn(): string | undefined {
  try {
    return pathToFileURL(createRequire(import.meta.url).resolve('webgpu')).href;
  } catch {
    // The worker explains what to install.
    return undefined;
  }
}

function startThread(): Thread {
  // The parent's flags, such as --input-type or a loader, are not meant for this script.
  const worker = new Worker(script, {
    eval: true,
    execArgv: [],
    workerData: { dawnUrl: findDawn(), script },
  });
  const failure = new Promise<Status>((resolve) => {
    worker.on('error', ({ message }) =>
      resolve({ code: 'UNAVAILABLE', message: `the worker failed: ${message}` }),
    );
    worker.on('exit', (code) =>
      resolve({ code: 'UNAVAILABLE', message: `the worker ended with code ${code}` }),
    );
  });
  return {
    engine: wrap<Engine>(nodeEndpoint(worker as unknown as Parameters<typeof nodeEndpoint>[0])) as Engine,
    failure,
    setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
    // Dawn aborts the process if its thread is torn down with work in flight, which would replace the exit code.
    onExit(close) {
      const closeAndWait = (): void => {
        const done = new Int32Array(new SharedArrayBuffer(4));
        if (close(done)) Atomics.wait(done, 0, 0, LONGEST_EXIT_WAIT_MS);
      };
      process.on('exit', closeAndWait);
      void failure.then(() => process.off('exit', closeAndWait));
    },
    terminate: () => void worker.terminate(),
  };
}

setHost(startThread);
