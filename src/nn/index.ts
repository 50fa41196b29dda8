// The public API of `gradwire/nn`.

// The declarations name it. It merges with the DOM's own, and stands in for that in a project without it.
declare global {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type
  interface AbortSignal {}
}

export { Module, type AssignOptions, type CallOptions, type Layer } from './module.js';
export {
  multiHeadAttention,
  type AttentionCallOptions,
  type KeyValueCache,
  type MultiHeadAttention,
  type MultiHeadAttentionOptions,
} from './layers/attention.js';
export {
  dense,
  dropout,
  embedding,
  flatten,
  type Dense,
  type Embedding,
  type EmbeddingOptions,
} from './layers/basic.js';
export { bidirectional, type Bidirectional, type BidirectionalOptions } from './layers/bidirectional.js';
export {
  conv1d,
  conv1dTranspose,
  conv2d,
  conv2dTranspose,
  conv3d,
  depthwiseConv2d,
  type Convolution,
  type ConvolutionOptions,
  type DepthwiseOptions,
  type GroupedOptions,
  type WindowOptions,
} from './layers/convolution.js';
export {
  batchNorm,
  groupNorm,
  layerNorm,
  rmsNorm,
  type BatchNorm,
  type BatchNormOptions,
  type GroupNorm,
  type RowNorm,
} from './layers/normalization.js';
export type { Activation, KernelOptions } from './layers/parts.js';
export * from './layers/pooling.js';
export {
  gru,
  lstm,
  type Recurrent,
  type RecurrentCallOptions,
  type RecurrentOptions,
} from './layers/recurrent.js';
export type { RotaryOptions } from '../ops/rope.js';
export { sequential, type Sequential } from './layers/sequential.js';

export * as initializers from './initializers.js';
export type { Initializer } from './initializers.js';
export * as losses from './losses.js';
export * as metrics from './metrics.js';

export { clipByGlobalNorm } from './clipping.js';
export { lbfgs, type Lbfgs, type LbfgsOptions } from './lbfgs.js';
export { Optimizer, type OptimizerOptions } from './optimizer.js';
export {
  adadelta,
  adagrad,
  adam,
  adamax,
  adamW,
  rmsprop,
  sgd,
  type AdadeltaOptions,
  type AdagradOptions,
  type AdamOptions,
  type AdamWOptions,
  type RmspropOptions,
  type SgdOptions,
} from './optimizers.js';
export * as schedules from './schedules.js';
export type { Schedule } from './schedules.js';

export type { Data, Examples } from './training/data.js';
export type { EarlyStoppingOptions } from './training/early-stopping.js';
export { evaluate, type EvaluateOptions } from './training/evaluate.js';
export {
  fit,
  type EpochReport,
  type FitOptions,
  type ResumeReport,
  type StepReport,
  type Training,
} from './training/fit.js';
export type { Objective, Scores, Trainable } from './training/pass.js';
