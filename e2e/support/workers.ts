// Engines whose worker sees another platform than the real one.

import type { JSHandle } from '@playwright/test';
import { DIST, type Gradwire } from './fixtures.js';

/** The URL of a worker that runs `prelude` and then the engine. */
export const workerAfter = (gw: JSHandle<Gradwire>, prelude: string) =>
  gw.evaluate(
    (_, [prelude, file]) =>
      URL.createObjectURL(
        new Blob([prelude, `importScripts('${location.origin}${file}');`], { type: 'text/javascript' }),
      ),
    [prelude, `${DIST}/worker.js`],
  );

export const adapterThat = (isFallbackAdapter: boolean) =>
  `Object.defineProperty(GPUAdapter.prototype, 'info', { value: { description: 'Model 9', isFallbackAdapter: ${isFallbackAdapter} } });`;
