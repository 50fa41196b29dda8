// A device whose tensors have a component on each of several others.

import { withRules } from '../autodiff/custom-grad.js';
import { withDevice } from '../core/devices.js';
import { withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import { op } from '../core/op.js';
import { asTensor, widened, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { registerDevice } from '../debug/custom/registry.js';
import { concat, where, zeros } from '../index.js';
import { listOf, optionsOf } from '../protocol/arguments.js';
import type { AddedDeviceName, CustomDeviceName, DeviceName } from '../protocol/devices.js';
import { isHalf } from '../protocol/dtype.js';
import { checksInputs } from '../protocol/primitives/index.js';
import { runsRoutines } from '../protocol/primitives/routines.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid } from '../protocol/status.js';
import { moved, placesOf, type Place } from './data-parallel.js';

export interface ParallelOptions {
  /** The default is `custom:parallel`. */
  readonly name?: CustomDeviceName;
}

/** Gradients flow through each of its methods. */
export interface ParallelDevice {
  /** For `withDevice`, and as a device of another parallel one. */
  readonly name: CustomDeviceName;
  /** One tensor from a component for each device, all of one dtype and shape. */
  pack(components: readonly TensorLike[]): Tensor;
  /** The same value in each component. */
  replicate(x: TensorLike): Tensor;
  /** The components, each on its own device. If one has failed, all give its error. */
  unpack(x: Tensor): Tensor[];
  /** The sum of the components, with the same bits in each. */
  allReduce(x: Tensor): Tensor;
  /** Frees its name. Its tensors can no longer be used. */
  dispose(): void;
  [Symbol.dispose](): void;
}

interface Nested extends Pick<ParallelDevice, 'pack' | 'replicate'> {
  componentsOf(x: Tensor): Tensor[];
}

/** The devices by their names, for one that is nested in another. */
const nested = new Map<string, Nested>();

/** Between two parallel devices, each component goes to the one in its position. */
function place(x: Tensor, device: Place): Tensor {
  if (x.device === device) return new Tensor(x.handle);
  const [from, to] = [nested.get(x.device), nested.get(device)];
  if (!to) return moved(x, device);
  return from ? to.pack(from.componentsOf(x)) : to.replicate(x);
}

/** One value of no importance, which fails if any component of `x` has failed. */
function witnessOf(x: Tensor): Tensor {
  const components = nested.get(x.device)?.componentsOf(x);
  if (!components) return x.flatten().slice(0, 1).cast('bool');
  const witnesses = components.map(witnessOf);
  return concat(witnesses.map((each) => each.to(witnesses[0].device as Place))).any(0, true);
}

/**
 * Makes each device's results depend on those of all the others. So a failure of one is the failure of each, with its
 * own cause, and no device updates a variable that another does not.
 */
function joined(results: readonly Tensor[][], devices: readonly Place[]): Tensor[][] {
  if (!results[0][0]?.size) return [...results];
  const witnesses = results.map(([first]) => witnessOf(first));
  const all = concat(witnesses.map((each) => each.to(witnesses[0].device as Place))).any();
  return results.map((own, i) => own.map((x) => where(place(all, devices[i]), x, x)));
}

const uncopyable = (name: string, remedy: string) => (): never => {
  throw new GradwireError('UNIMPLEMENTED', `${name} has a value for each of its devices. Use its ${remedy}`);
};

/** An op that is not placed as a whole, since its tensors lie on several devices. */
const method =
  <Arg, Result>(label: string, work: (arg: Arg) => Result) =>
  (arg: Arg): Result =>
    op(label, () => onDevice(undefined, () => work(arg)))();

function create(devices: readonly Place[], name: CustomDeviceName): ParallelDevice {
  const device = registerDevice<Tensor[]>(name, {
    copyIn: uncopyable(name, 'pack or replicate'),
    copyOut: uncopyable(name, 'unpack'),
    execute({ primitive, inputs, outputSpecs, run }) {
      const each = devices.map((own, i) => withDevice(own, () => run(inputs.map((value) => value[i]))));
      const results = runsRoutines(primitive) || checksInputs(primitive) ? joined(each, devices) : each;
      return outputSpecs.map((_, output) => results.map((own) => own[output]));
    },
  });
  const unrecorded = <T>(work: () => T): T => withRecorders([], work);

  function pack(given: readonly TensorLike[]): Tensor {
    const components = listOf('the components', given, devices.length).map((x, i) =>
      place(asTensor(x), devices[i]),
    );
    const [{ dtype, shape }] = components;
    const odd = components.find((x) => x.dtype !== dtype || !sameShape(x.shape, shape));
    if (odd)
      throw invalid(
        `the components must be alike, but are ${components[0].toString()} and ${odd.toString()}`,
      );
    const packed = device.wrap(
      components.map(({ handle }) => new Tensor(handle)),
      { dtype, shape },
    );
    return withRules('pack', components, [packed], { gradient: (dy) => componentsOf(dy, false) })[0];
  }

  function componentsOf(x: Tensor, joins: boolean): Tensor[] {
    const held = device.unwrap(x).map((component) => [component]);
    const components = (joins ? unrecorded(() => joined(held, devices)) : held).flat();
    const alone = (dy: Tensor, at: number): Tensor[] =>
      devices.map((own, i) => (i === at ? dy : withDevice(own, () => zeros(dy.shape, dy.dtype))));
    return components.map(
      (component, at) =>
        withRules('unpack', [x], [component], { gradient: (dy) => [pack(alone(dy, at))] })[0],
    );
  }

  const replicate = (x: TensorLike): Tensor => pack(new Array<Tensor>(devices.length).fill(asTensor(x)));

  function allReduce(x: Tensor): Tensor {
    const [first, ...others] = componentsOf(x, false);
    // Halves are added in float32, so that only their sum is rounded.
    const total = others.reduce((sum, component) => sum.add(place(component, devices[0])), widened(first));
    return replicate(isHalf(x.dtype) ? total.cast(x.dtype) : total);
  }

  const entry = { pack, replicate, componentsOf: (x: Tensor) => componentsOf(x, false) };
  nested.set(device.name, entry);
  const dispose = (): void => {
    if (nested.get(device.name) === entry) nested.delete(device.name);
    device.dispose();
  };
  return {
    name: device.name,
    pack: method('pack', pack),
    replicate: method('replicate', replicate),
    unpack: method('unpack', (x: Tensor) => componentsOf(x, true)),
    allReduce: method('allReduce', allReduce),
    dispose,
    [DISPOSE]: dispose,
  };
}

/** Adds a device that runs each op on all of `devices`, which may be local, remote or parallel themselves. */
export function parallelDevice(
  devices: readonly (DeviceName | AddedDeviceName)[],
  options?: ParallelOptions | null,
): ParallelDevice {
  return checking('parallelDevice', () =>
    create(placesOf(devices), optionsOf(options, ['name']).name ?? 'custom:parallel'),
  );
}
