// The entry of the package's declarations, which browsers and Node share.

/** @module gradwire */

// The declarations name these. They merge with the DOM's own, and stand in for them in a project without it.
declare global {
  /* eslint-disable @typescript-eslint/no-empty-object-type */
  interface URL {}
  interface AbortSignal {}
  interface Worker {}
  interface ImageData {}
  interface ImageBitmap {}
  interface VideoFrame {}
  interface HTMLImageElement {}
  interface HTMLVideoElement {}
  interface HTMLCanvasElement {}
  interface OffscreenCanvas {}
}

export * from '../index.js';
