// The entry of `gradwire/io` for Node, where a name without a scheme is a path.

export * from './index.js';
