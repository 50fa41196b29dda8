import type { TensorMethods } from '../ops/methods.js';
import type { AddedDeviceName, DeviceChoice } from '../protocol/devices.js';
import type { DefaultDType, DType, TensorData } from '../protocol/dtype.js';
import type { Quantization } from '../protocol/quantization.js';
import { sizeOf, type Shape, type Spec } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Device } from './device.js';
import { DISPOSE } from './disposal.js';
import { Handle } from './handle.js';
import { adopt } from './scope.js';
import { tracing, type Traced } from './tracing.js';
import { arrayOf, nest, shapeOfParts, type NestedBigInts, type NestedNumbers } from './values.js';

// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unsafe-declaration-merging
export interface Tensor extends TensorMethods {}

/** An immutable array of any rank. Its values are on the device, so reading them is asynchronous. */
// eslint-disable-next-line @typescript-eslint/no-unsafe-declaration-merging
export class Tensor {
  readonly dtype: DType;
  readonly shape: Shape;
  #handle: Handle | undefined;
  #placement: Device | undefined;
  #traced: Traced | undefined;
  #kept = false;

  /** @internal Retains a handle. Given only a dtype and a shape, it makes a tensor that counts as disposed. */
  constructor(value: Spec) {
    this.dtype = value.dtype;
    this.shape = value.shape;
    if (!(value instanceof Handle)) return;
    this.#handle = value.retain();
    this.#placement = value.device;
    this.#traced = value.traced;
    adopt(this);
  }

  get rank(): number {
    return this.shape.length;
  }

  /** The number of elements. */
  get size(): number {
    return sizeOf(this.shape);
  }

  /** The format that its values are packed in, if they are. */
  get quantization(): Quantization | undefined {
    return this.#handle?.quantization;
  }

  /** Where the values lie. It is `'auto'` until the engine has chosen its default device. */
  get device(): DeviceChoice | AddedDeviceName {
    return this.placement?.name ?? 'auto';
  }

  /** @internal */
  get placement(): Device | undefined {
    return this.#handle?.device ?? this.#placement;
  }

  get isDisposed(): boolean {
    return this.#handle === undefined;
  }

  /** @internal */
  get handle(): Handle {
    if (this.#traced?.hasEnded) return this.#traced.standIn();
    if (!this.#handle) {
      const cause = 'was disposed, or freed at the end of a tidy. Return it from tidy, or pass it to keep';
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `the ${this.dtype} tensor of shape ${show(this.shape)} ${cause}`,
      );
    }
    this.#handle.device.checkOpen();
    return this.#handle;
  }

  /** @internal Only a variable's value is ever replaced. */
  set handle(next: Handle) {
    const previous = this.#handle;
    this.#handle = next.retain();
    previous?.release();
  }

  /** @internal Whether scopes leave it alone. */
  get kept(): boolean {
    return this.#kept;
  }

  /** @internal */
  set kept(kept: boolean) {
    this.#kept = kept;
  }

  /** A fresh copy of the values, in row-major order. Name the dtype, as in `data<'int64'>()`, to get its array's type. */
  data<D extends DType = DefaultDType>(): Promise<TensorData[D]> {
    // Inside a trace nobody could await a rejection.
    const refusal = tracing.current && this.handle.traced?.refuseRead();
    if (refusal) throw refusal;
    return this.#read().then((bytes) => arrayOf(this.dtype, bytes) as TensorData[D]);
  }

  /**
   * @internal The bytes as files store them, which for a quantised tensor are floats. It rejects if the values are older than the
   * user thinks, since an assignment was left out.
   */
  bytesToSave(): Promise<ArrayBuffer> {
    return this.#read(true);
  }

  async #read(isSave?: boolean): Promise<ArrayBuffer> {
    const floats = this.quantization && this.dequantize();
    const { handle } = floats ?? this;
    try {
      return handle.device.connection.read(handle, isSave);
    } finally {
      floats?.dispose();
    }
  }

  /** The values as nested arrays, or as a number for a scalar. int64 and uint64 give bigints. */
  array<T extends NestedNumbers | NestedBigInts = NestedNumbers>(): Promise<T> {
    return this.data().then((data) => nest(data, shapeOfParts(this)) as T);
  }

  /** The value of a tensor that has exactly one. int64 and uint64 give a bigint, and complex64 gives its two parts. */
  item<T extends number | bigint | [real: number, imag: number] = number>(): Promise<NoInfer<T>> {
    if (this.size === 1) return this.data().then((data) => (data.length > 1 ? [...data] : data[0]) as T);
    return Promise.reject(
      invalid(`item: shape ${show(this.shape)} has ${this.size} values. Use data or array`),
    );
  }

  /** Always throws: the values are on another thread. */
  dataSync(): never {
    throw cannotBlock('data');
  }

  /** Always throws: the values are on another thread. */
  arraySync(): never {
    throw cannotBlock('array');
  }

  /** Frees the tensor. A read that has begun still resolves, and a second call does nothing. */
  dispose(): void {
    const handle = this.#handle;
    this.#handle = undefined;
    handle?.release();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** Describes the tensor without its values, which `print` shows. */
  toString(): string {
    return `${this[Symbol.toStringTag]} ${this.dtype} ${show(this.shape)}`;
  }

  /** Always throws, so that `a + b` and `loss < 0.1` are never silently wrong. */
  valueOf(): never {
    throw invalid(
      'a tensor is not a number. Use an op such as a.add(b), or read it with await tensor.item()',
    );
  }

  // With a tag of its own, reactive frameworks leave a tensor unwrapped.
  get [Symbol.toStringTag](): string {
    return 'Tensor';
  }
}

function cannotBlock(method: string): GradwireError {
  const message = `${method}Sync: the values are on another thread. Use await tensor.${method}()`;
  return new GradwireError('UNIMPLEMENTED', message);
}

export type Scalar = Tensor;
export type Tensor1D = Tensor;
export type Tensor2D = Tensor;
export type Tensor3D = Tensor;
export type Tensor4D = Tensor;
export type Tensor5D = Tensor;
export type Tensor6D = Tensor;
