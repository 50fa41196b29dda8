// The families whose ops take a tensor first. Each of these ops is also a method of Tensor.

export * from './activations.js';
export * from './arithmetic.js';
export * from './attention.js';
export * from './bias.js';
export * from './blocks.js';
export { checkNumerics } from './checks.js';
export * from './convolution.js';
export * from './depth-to-space.js';
export { floorDiv, mod } from './floor-division.js';
export { gather } from './gather.js';
export * from './identity.js';
export * from './indexing.js';
export * from './logic.js';
export * from './math.js';
export * from './moving.js';
export * from './normalization.js';
export * from './padding.js';
export * from './pooling.js';
export * from './products.js';
export * from './reductions.js';
export * from './sampling.js';
export { sigmoid, tanh } from './saturation.js';
export * from './scans.js';
export * from './shapes.js';
export * from './slicing.js';
export * from './softmax.js';
export * from './sorting.js';
