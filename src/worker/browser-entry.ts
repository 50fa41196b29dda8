// The script that a Web Worker runs.

import { expose } from 'comlink';
import { openWebGpu } from '../devices/webgpu/open.js';
import { GradwireError } from '../protocol/status.js';
import { Executor } from './executor.js';

function findGpu(): GPU {
  if (navigator.gpu) return navigator.gpu;
  const cause = isSecureContext
    ? 'this browser has no WebGPU. Use Chrome or Edge 113, Safari 26, Firefox 141 on Windows, or a later one'
    : 'WebGPU needs a secure context. Serve the page over https, or open it on localhost';
  throw new GradwireError('UNAVAILABLE', cause);
}

const ADVICE =
  'Turn on hardware acceleration in the browser and update the GPU driver. ' +
  'On Linux, or with no GPU, start Chromium with --enable-unsafe-webgpu';

expose(new Executor(async (options) => openWebGpu(findGpu(), options, ADVICE)));
