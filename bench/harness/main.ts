// The benchmark in a clone, where it is built from the source.

import { runBenchmark } from './benchmark.js';
import { fromBench, withBuild } from './build.js';
import { inChromium } from './chromium.js';
import { launchIn } from './node.js';

process.exitCode = await runBenchmark(process.argv.slice(2), fromBench('.'), ({ node }, use) =>
  node ? withBuild('node', (folder) => use(launchIn(folder))) : inChromium(use),
);
