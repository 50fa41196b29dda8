// The worker that runs the visitor's code, once. Gradwire starts its engine
// from here as it would from a page, so ending this worker stops any loop and
// frees every tensor.

import * as gw from 'gradwire';
import * as debug from 'gradwire/debug';
import * as exchange from 'gradwire/exchange';
import * as graph from 'gradwire/graph';
import * as io from 'gradwire/io';
import * as nn from 'gradwire/nn';
import type { Request } from '../messages.js';
import { createConsole } from './console.js';
import { allSent, end, send } from './output.js';
import { watchPending } from './pending.js';
import { Program } from './program.js';
import { createShowing } from './showing.js';

// The visitor's line may lie under many frames of the library.
Error.stackTraceLimit = 100;

async function run({ code, device }: Request): Promise<void> {
  const { log, ...playground } = createShowing(device, (error, call) =>
    program.viewOfError(error, program.lineOf(call)),
  );
  const program: Program = new Program(code, {
    gradwire: gw,
    'gradwire/nn': nn,
    'gradwire/graph': graph,
    'gradwire/io': io,
    'gradwire/debug': debug,
    'gradwire/exchange': exchange,
    playground,
  });
  Object.assign(console, createConsole(log));
  const allEnded = watchPending((call) => program.isCaller(call));
  addEventListener('unhandledrejection', (event) => {
    event.preventDefault();
    reportError(event.reason);
  });
  addEventListener('error', (event) => {
    event.preventDefault();
    send(program.viewOfEvent(event));
  });

  let began = performance.now();
  try {
    await gw.init({ device });
    began = performance.now();
    await program.run();
    await allSent();
    await allEnded();
  } catch (error) {
    reportError(error);
  }
  await allSent();
  end(performance.now() - began);
}

addEventListener('message', ({ data }: MessageEvent<Request>) => void run(data), { once: true });
