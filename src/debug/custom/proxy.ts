// A custom device as the core sees it: its handles stand for the user's values, and the worker never hears of them.

import type { Connection } from '../../core/connection.js';
import { Device, type Interceptor, type Request } from '../../core/device.js';
import { copyTo, dispatch, enqueue, newHandle, withRecorders, type Call } from '../../core/dispatch.js';
import type { Handle } from '../../core/handle.js';
import { tensorsIn } from '../../core/nested.js';
import { labelled } from '../../core/op.js';
import { onDevice } from '../../core/placement.js';
import { scoped } from '../../core/scope.js';
import { Tensor } from '../../core/tensor.js';
import type { CustomDeviceName } from '../../protocol/devices.js';
import type { Attrs } from '../../protocol/primitives/index.js';
import { sameShape, type Spec } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import type { CustomDevice, Operation } from './definition.js';

type Primitive = Omit<Call, 'outputs'>;

const specOf = ({ dtype, shape }: Spec): Spec => ({ dtype, shape });

/** How many values hold each tensor, since a device may return one twice. */
const holders = new WeakMap<Tensor, number>();

function hold(tensor: Tensor, change: 1 | -1): void {
  const count = (holders.get(tensor) ?? 0) + change;
  holders.set(tensor, count);
  tensor.kept = true;
  if (count === 0) tensor.dispose();
}

/** Runs a device's own code, which no tape sees and no `withDevice` around it places. */
function aside<T>(work: () => T): T {
  let result!: T;
  scoped(() => (result = withRecorders([], () => onDevice(undefined, work))));
  return result;
}

export class ProxyDevice<Value> extends Device implements Interceptor {
  override interceptor = this;
  readonly #values = new WeakMap<Handle, Value>();
  readonly #forgotten = new FinalizationRegistry<Value>((value) => this.definition.release?.(value));

  constructor(
    connection: Connection,
    name: CustomDeviceName,
    readonly definition: CustomDevice<Value>,
  ) {
    super(connection, name, new Promise(() => {}));
  }

  valueIn(handle: Handle): Value {
    return this.#values.get(handle)!;
  }

  handleOf(value: Value, spec: Spec): Handle {
    const handle = newHandle(this, spec);
    const tensors = [...tensorsIn(value)];
    for (const tensor of tensors) hold(tensor, 1);
    handle.onRelease = [() => tensors.forEach((tensor) => hold(tensor, -1))];
    this.#values.set(handle, value);
    if (this.definition.release) this.#forgotten.register(handle, value, handle);
    return handle;
  }

  override release(handle: Handle): void {
    this.#forgotten.unregister(handle);
    this.definition.release?.(this.valueIn(handle));
  }

  run(primitive: Primitive, specs: readonly Spec[], target: Device): Handle[] {
    const [source] = primitive.inputs;
    if (primitive.op !== 'Copy' || source.device === target)
      return aside(() => this.#execute(primitive, specs));
    return aside(() => {
      const from = source.device;
      const x = from instanceof ProxyDevice ? from.#copyOut(source) : new Tensor(source);
      if (target === this) return [this.handleOf(this.definition.copyIn(x), source)];
      return enqueue('Copy', [x.handle], { ...(primitive.attrs as Attrs<'Copy'>), from: x.device }, target);
    });
  }

  fetch<T>(handle: Handle, request: Request<T>): Promise<T> {
    return aside(() => {
      const x = this.#copyOut(handle);
      // The request is for this engine, and the value may lie on a remote one.
      const near =
        x.handle.device.connection === this.connection
          ? x
          : copyTo(x, x.dtype === 'float64' ? 'cpu' : 'auto');
      return this.connection.fetch(near.handle, request);
    });
  }

  #copyOut(handle: Handle): Tensor {
    const x = this.definition.copyOut(this.valueIn(handle));
    if (x instanceof Tensor && x.dtype === handle.dtype && sameShape(x.shape, handle.shape)) return x;
    const given = x instanceof Tensor ? x.toString() : show(x);
    throw invalid(
      `the copyOut of ${this.name} gave ${given} for a value of ${handle.dtype} ${show(handle.shape)}`,
    );
  }

  #execute({ op, attrs, label, inputs }: Primitive, specs: readonly Spec[]): Handle[] {
    const [primitive, own] = op === 'Copy' ? (['Identity', undefined] as const) : [op, attrs];
    const operation: Operation<Value> = {
      op: label,
      primitive,
      inputs: inputs.map((input) => this.valueIn(input)),
      inputSpecs: inputs.map(specOf),
      outputSpecs: specs.map(specOf),
      run: (tensors) => {
        this.#checkInputs(tensors, inputs);
        // The bytes of an upload leave the page.
        const data = op === 'Upload' && (own as Attrs<'Upload'>).data.slice();
        return labelled(label, () =>
          dispatch(primitive, tensors, (data ? { ...(own as object), data } : own) as never),
        );
      },
    };
    const values = this.definition.execute(operation);
    if (!Array.isArray(values) || values.length !== specs.length)
      throw invalid(
        `the execute of ${this.name} must give an array of ${specs.length} for ${primitive}, not ${show(values)}`,
      );
    return specs.map((spec, i) => this.handleOf(values[i], spec));
  }

  /** A primitive trusts its inputs to be those that its op has checked. */
  #checkInputs(tensors: readonly Tensor[], wanted: readonly Spec[]): void {
    const fits = (x: Tensor, i: number): boolean =>
      x instanceof Tensor &&
      x.dtype === wanted[i].dtype &&
      sameShape(x.shape, wanted[i].shape) &&
      x.placement !== this;
    if (Array.isArray(tensors) && tensors.length === wanted.length && tensors.every(fits)) return;
    const specs = wanted.map(({ dtype, shape }) => `${dtype} ${show(shape)}`);
    throw invalid(`in ${this.name}, run takes tensors of another device, of [${specs.join(', ')}]`);
  }
}
