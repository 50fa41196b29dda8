// The public API.

import './ops/methods.js';

export { GradwireError, type StatusCode } from './protocol/status.js';
export type { DType } from './protocol/dtype.js';
export type { Shape } from './protocol/shape.js';
export type { DeviceOptions, EngineInfo, KernelFamily, Stats } from './protocol/program.js';

export { init, memory, shutdown, stats, sync, type InitOptions } from './core/engine.js';
export { Tensor } from './core/tensor.js';
export type { Scalar, Tensor1D, Tensor2D, Tensor3D, Tensor4D, Tensor5D, Tensor6D } from './core/tensor.js';
export { Variable } from './core/variable.js';
export { dispose, keep, tidy } from './core/tidy.js';
export type { Axes } from './core/arguments.js';
export type { Nested } from './core/nested.js';
export type { TensorLike } from './core/operands.js';
export type { NestedNumbers, TensorData } from './core/values.js';

export * from './ops/chainable.js';
export * from './ops/creation.js';
export * from './ops/joining.js';
export * from './ops/random.js';
export * from './ops/selection.js';
export type { DataFormat, Extent, Padding, Rounding } from './ops/windows.js';

export { ForwardAccumulator, jvp } from './autodiff/forward.js';
export { grad, grads, valueAndGrad, valueAndGrads } from './autodiff/grad.js';
export { GradientTape, type GradientOptions, type TapeOptions } from './autodiff/tape.js';
