// WebGPU as a browser offers it.

import { GradwireError } from '../../protocol/status.js';
import type { GpuAccess } from './open.js';

export const navigatorGpu: GpuAccess = {
  async find() {
    if (globalThis.navigator?.gpu) return navigator.gpu;
    const cause =
      globalThis.isSecureContext === false
        ? 'WebGPU needs a secure context. Serve the page over https, or open it on localhost'
        : 'this browser has no WebGPU. Use Chrome or Edge 113, Safari 26, Firefox 141 on Windows, or a later one';
    throw new GradwireError('UNAVAILABLE', cause);
  },
  reachesOlderGpus: true,
  advice:
    'Turn on hardware acceleration in the browser and update the GPU driver. ' +
    'On Linux, start Chromium with --enable-unsafe-webgpu',
};
