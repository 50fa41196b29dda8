// The entry of `gradwire/text` for Node.

import './files-node.js';

export * from '../text/index.js';
