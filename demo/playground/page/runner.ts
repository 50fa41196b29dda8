// Runs code in a worker of its own. That lasts until it is stopped, since the code may be waiting for any event.

import type { Reply, Request, View } from '../messages.js';

interface Spare {
  readonly worker: Worker;
  /** The worker catches the code's errors, so this is a failure to load. */
  readonly failure: Promise<string>;
}

function startWorker(): Spare {
  const worker = new Worker(new URL('../runner/main.ts', import.meta.url), { type: 'module' });
  const failure = new Promise<string>((resolve) => {
    worker.onerror = ({ message }) => resolve(message || 'its script did not load');
  });
  return { worker, failure };
}

/** It loads while the visitor types. */
let spare = startWorker();

/** Resolves to the milliseconds that the code took, or to nothing if `signal` stopped it. */
export function runCode(
  request: Request,
  onView: (place: number, view: View) => void,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { worker, failure } = spare;
  spare = startWorker();
  return new Promise<number | undefined>((resolve, reject) => {
    worker.onmessage = ({ data }: MessageEvent<Reply>) => {
      if (signal.aborted) return;
      if (data?.type === 'view') onView(data.place, data.view);
      if (data?.type === 'end') resolve(data.milliseconds);
    };
    signal.addEventListener('abort', () => resolve(void worker.terminate()));
    void failure.then((reason) => reject(new Error(`The worker failed: ${reason}`)));
    worker.postMessage(request);
  });
}
