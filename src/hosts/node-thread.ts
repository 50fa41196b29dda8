// The engine in a worker thread of Node.

import { wrap } from 'comlink';
import nodeEndpoint from 'comlink/dist/esm/node-adapter.mjs';
import type { Thread } from '../core/connection.js';
import type { Engine } from '../protocol/program.js';
import type { Status } from '../protocol/status.js';

const LONGEST_EXIT_WAIT_MS = 30_000;

/** The worker's script, and where the `webgpu` package is, if it is installed. */
export interface WorkerSource {
  readonly script: string;
  readonly dawnUrl: string | undefined;
}

export function startThread(source: WorkerSource): Thread {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  // The parent's flags, such as --input-type or a loader, are not meant for this script.
  const worker = new Worker(source.script, {
    eval: true,
    execArgv: [],
    workerData: source,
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
