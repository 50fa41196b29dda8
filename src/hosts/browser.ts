// The package's entry for browsers.

import { wrap } from 'comlink';
import type { Thread } from '../core/connection.js';
import { setHost } from '../core/engine.js';
import type { InitOptions } from '../core/engine-options.js';
import type { Engine } from '../protocol/program.js';
import { errorOf, messageOf, type Status } from '../protocol/status.js';
import script from './browser-worker.ts?script';

export * from '../index.js';

type Given = InitOptions['worker'];

const BLOB_ADVICE =
  'If the page has a Content Security Policy, serve gradwire/worker.js from its own origin and pass that ' +
  'URL to init({ worker }) before any op';
const FILE_ADVICE = "It must be this release's gradwire/worker.js, served from the page's own origin";

const LONGEST_SILENCE_S = 10;

/** A blob is the one form of worker that every bundler and a CDN accept. */
let blobUrl: string | undefined;

function notStarted(given: Given, reason: string): Status {
  const source = typeof given === 'string' || given instanceof URL ? ` at ${String(given)}` : '';
  const advice = given ? FILE_ADVICE : BLOB_ADVICE;
  return { code: 'UNAVAILABLE', message: `the worker${source} did not start: ${reason}. ${advice}` };
}

function createWorker(given: Given): Worker {
  try {
    if (typeof given === 'function') return given();
    if (given instanceof Worker) return given;
    const url = given ?? (blobUrl ??= URL.createObjectURL(new Blob([script], { type: 'text/javascript' })));
    return new Worker(url, { name: 'gradwire' });
  } catch (error) {
    throw errorOf(notStarted(given, messageOf(error).replace(/\.$/, '')));
  }
}

function failureOf(worker: Worker, given: Given): Promise<Status> {
  let hasAnswered = false;
  return new Promise((resolve) => {
    const end = (): void => resolve({ code: 'UNAVAILABLE', message: 'the worker was terminated' });
    worker.addEventListener('message', ({ data }) => {
      hasAnswered = true;
      if (data?.lifeline) void navigator.locks.request(data.lifeline, end);
    });
    // It holds no lock before it has loaded, nor in a page that is not secure.
    const terminate = worker.terminate.bind(worker);
    worker.terminate = () => (terminate(), end());
    worker.addEventListener('error', ({ message }) => {
      if (hasAnswered) resolve({ code: 'UNAVAILABLE', message: `the worker failed: ${message}` });
      // Only a script that has begun to run has a message to give.
      else resolve(notStarted(given, message || 'its script did not load'));
    });
    if (!given) return;
    // Some other script loads without an error, and then never answers.
    setTimeout(() => {
      if (!hasAnswered) resolve(notStarted(given, `it gave no answer in ${LONGEST_SILENCE_S} seconds`));
    }, LONGEST_SILENCE_S * 1000);
  });
}

function startThread(given: Given): Thread {
  const worker = createWorker(given);
  return {
    engine: wrap<Engine>(worker) as Engine,
    failure: failureOf(worker, given),
    terminate: () => worker.terminate(),
  };
}

// Written in place as an arrow, it loses its calls in the minifier of webpack 5.114.
setHost(startThread);
