// The public API of `gradwire/nn`.

export { Optimizer } from './optimizer.js';
export { adam, sgd, type AdamOptions, type SgdOptions } from './optimizers.js';
