// Runs one case of faults.js in Node, and prints what it saw.

import { syncBuiltinESMExports } from 'node:module';
import threads from 'node:worker_threads';
import { faultsOf, PRELUDE } from './faults.js';

let worker;
threads.Worker = class extends threads.Worker {
  constructor(script, options) {
    worker = super(PRELUDE + script, options);
  }
};
syncBuiltinESMExports();

const [gw, nn] = await Promise.all([import('gradwire'), import('gradwire/nn')]);
const faults = faultsOf({ gw, nn, start: gw.init, terminate: () => worker.terminate() });
const [name, ...args] = process.argv.slice(2);
// Nothing else keeps the process alive while a case waits for a harm to show.
const alive = setInterval(() => {}, 1000);
console.log(JSON.stringify(await faults[name](...args)));
clearInterval(alive);
