// The public API.

import './ops/methods.js';

export { GradwireError, type StatusCode } from './protocol/status.js';
export type { DefaultDType, DType } from './protocol/dtype.js';
export type { Quantization } from './protocol/quantization.js';
export type { Shape } from './protocol/shape.js';
export type {
  AddedDeviceName,
  CpuInfo,
  CustomDeviceName,
  DeviceChoice,
  DeviceInfo,
  DeviceListing,
  DeviceName,
  DeviceOptions,
  EngineInfo,
  KernelFamily,
  RemoteDeviceName,
  TaskName,
  WebGpuInfo,
} from './protocol/devices.js';
export type { Stats } from './protocol/program.js';

export { init, memory, onLost, shutdown, stats, sync } from './core/engine.js';
export type { InitOptions } from './core/engine-options.js';
export { createDevice, listDevices, resetDevice, withDevice } from './core/devices.js';
export type { MixedDevices } from './core/placement.js';
export { nextFrame } from './core/next-frame.js';
export { Tensor } from './core/tensor.js';
export type { Scalar, Tensor1D, Tensor2D, Tensor3D, Tensor4D, Tensor5D, Tensor6D } from './core/tensor.js';
export { Variable } from './core/variable.js';
export { dispose, keep, tidy } from './core/tidy.js';
export { withSignal } from './core/cancellation.js';
export { read, type ReadOptions } from './core/read.js';
export type { Axes } from './protocol/arguments.js';
export type { Mirrored, Nested } from './core/nested.js';
export type { TensorLike } from './core/operands.js';
export type { NestedBigInts, NestedNumbers } from './core/values.js';
export type { TensorData } from './protocol/dtype.js';

export * from './ops/chainable.js';
export * from './ops/cells.js';
export * from './ops/creation.js';
export * from './ops/data-dependent.js';
export * from './ops/distributions.js';
export * from './ops/einsum.js';
export * from './ops/helpers.js';
export { buffer, print, TensorBuffer } from './ops/inspection.js';
export * from './ops/joining.js';
export * from './ops/random.js';
export * from './ops/ranked.js';
export { rope, type RopeOptions } from './ops/rope.js';
export type { RopeScaling } from './ops/rope-scaling.js';
export { sampleLogits, type SamplingOptions } from './ops/sample-logits.js';
export * from './ops/selection.js';
export * from './ops/sets.js';
export * as browser from './ops/browser.js';
export * as image from './ops/image.js';
export * as linalg from './linalg/index.js';
export * as signal from './ops/signal.js';
export * as spectral from './ops/spectral.js';
export * as losses from './ops/losses.js';
export { Reduction } from './ops/loss-reduction.js';
export type { DataFormat, Extent, Padding, Rounding } from './ops/windows.js';

export { checkGradients, type GradientCheck, type GradientCheckOptions } from './autodiff/check-gradients.js';
export { customGrad, type CustomGradient, type Save } from './autodiff/custom-grad.js';
export {
  defineOp,
  registerGradient,
  type DefinedOp,
  type OpDefinition,
  type OpGradient,
} from './autodiff/define-op.js';
export { hessian, hvp, jacfwd, jacobian } from './trace/jacobian.js';
export { recompute } from './autodiff/recompute.js';
export { ForwardAccumulator, jvp } from './autodiff/forward.js';
export { grad, grads, valueAndGrad, valueAndGrads, type GradOptions } from './autodiff/grad.js';
export { vjp, type Vjp } from './autodiff/vjp.js';
export { GradientTape, type GradientOptions, type TapeOptions } from './autodiff/tape.js';

export { cond, scan, whileLoop, type AsTensors, type ScanOptions } from './trace/control-flow.js';
export { jit, type CompileOptions, type JitArguments, type JitOptions, type Jitted } from './trace/jit.js';
export { vmap, type MappedAxes, type VmapOptions } from './trace/vmap.js';
export type { PassOptions } from './trace/optimizers.js';
export type { PassName } from './trace/passes.js';
