// The entry of `gradwire/io` for Node.

import './files-node.js';

export * from './io.js';
