// The entry of the package's declarations, which browsers and Node share.

/** @module gradwire */

// `InitOptions` names these. They merge with the DOM's own, and stand in for them in a project without it.
declare global {
  /* eslint-disable @typescript-eslint/no-empty-object-type */
  interface URL {}
  interface Worker {}
}

export * from '../index.js';
