// The benchmark in a clone, where it is built from the source.

import { runBenchmark, type WithLaunch } from './benchmark.js';
import { fromBench, withBuild } from './build.js';
import { inChromium } from './chromium.js';
import { launchIn } from './node.js';
import { measureRemote } from './remote.js';

const withLaunch: WithLaunch = ({ node }, use) =>
  node ? withBuild('node', (folder) => use(launchIn(folder))) : inChromium(use);

process.exitCode = await runBenchmark(process.argv.slice(2), fromBench('.'), withLaunch, measureRemote);
