// What a user writes to make a device.

import type { Tensor } from '../../core/tensor.js';
import type { CustomDeviceName } from '../../protocol/devices.js';
import type { Spec } from '../../protocol/shape.js';

/** One primitive that is placed on a custom device. */
export interface Operation<Value> {
  /** The op that the user called, such as `softmax` or `the gradient of matMul`. Most ops run several primitives. */
  readonly op: string;
  /** Such as `MatMul`. These names are for showing and sorting, and a release may add to them. */
  readonly primitive: string;
  readonly inputs: readonly Value[];
  readonly inputSpecs: readonly Spec[];
  readonly outputSpecs: readonly Spec[];
  /** Runs it on tensors of other devices, as often as you like. Random ops give the same values each time. */
  run(inputs: readonly Tensor[]): Tensor[];
}

/**
 * A device whose tensors hold a `Value` of your choice, such as a tensor of another device. The tensors in a value that you
 * return are kept for as long as it lives, and all others that these functions make are freed. No tape sees their ops.
 */
export interface CustomDevice<Value> {
  copyIn(x: Tensor): Value;
  /** Also serves each read. */
  copyOut(value: Value): Tensor;
  /** Gives a value for each of the operation's outputs. */
  execute(operation: Operation<Value>): readonly Value[];
  /** Whether an op with an input here runs here. If given, it overrules `withDevice`. */
  pin?(op: string): boolean;
  /** Is called when a value's tensor has been freed. */
  release?(value: Value): void;
  /** Is called when the device is disposed, and if it cannot be registered. */
  dispose?(): void;
}

export interface RegisteredDevice<Value> {
  /** For `withDevice` and `to`. */
  readonly name: CustomDeviceName;
  /** Makes a tensor on the device. No gradient flows through this or `unwrap`. */
  wrap(value: Value, spec: Spec): Tensor;
  /** The tensors in the value stay the device's. */
  unwrap(x: Tensor): Value;
  /** Frees its name. Its tensors can no longer be used. */
  dispose(): void;
  [Symbol.dispose](): void;
}
