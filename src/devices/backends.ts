// The kinds of device, from what a browser's worker or Node's can offer.

import type { PackLoader } from '../protocol/packs.js';
import { openCpu, threadsFor, type Threading } from './cpu/open.js';
import type { Backends } from './device.js';
import { findAdapter, openWebGpu, type GpuAccess } from './webgpu/open.js';

export const backendsOf =
  (gpu: GpuAccess, threading: Threading) =>
  (loadPack: PackLoader): Backends => ({
    webgpu: {
      probe: (options) => findAdapter(gpu, options),
      open: (options) => openWebGpu(gpu, options, loadPack),
    },
    cpu: {
      async probe(options) {
        const threads = threadsFor(options, threading);
        const advice =
          threading.spawn && !threading.canShare ? '. More need a cross-origin isolated page' : '';
        return { description: `WebAssembly SIMD on ${threads} thread${threads > 1 ? 's' : ''}${advice}` };
      },
      open: (options) => openCpu(loadPack, options, threading),
    },
  });
