// Registers custom devices, and places ops by TensorFlow's rules while there are any.

import type { Connection } from '../../core/connection.js';
import type { Device } from '../../core/device.js';
import { context } from '../../core/dispatch.js';
import { DISPOSE } from '../../core/disposal.js';
import { connect, running } from '../../core/engine.js';
import { checking } from '../../core/naming-errors.js';
import { placement } from '../../core/placement.js';
import { Tensor } from '../../core/tensor.js';
import { tracing } from '../../core/tracing.js';
import { checkFunction, dtypeOf, shapeOf } from '../../protocol/arguments.js';
import { DEVICE_NAMES, type CustomDeviceName, type DeviceName } from '../../protocol/devices.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';
import type { CustomDevice, RegisteredDevice } from './definition.js';
import { ProxyDevice } from './proxy.js';

const chooseAmongPhysical = placement.choose;

function choose(inputs: readonly (Device | undefined)[]): Device | undefined {
  const [custom, other] = new Set(inputs.filter((device) => device instanceof ProxyDevice));
  if (!custom) return chooseAmongPhysical(inputs);
  if (other)
    throw invalid(`its inputs are on two custom devices, ${custom.name} and ${other.name}. Move one with to`);
  const isPinned = custom.definition.pin?.(context.label ?? '');
  if (isPinned === undefined) return placement.device ?? custom;
  if (isPinned) return custom;
  const physical = chooseAmongPhysical(inputs.filter((device) => device !== custom));
  return physical && physical !== custom ? physical : custom.connection.deviceNamed('auto');
}

function freeName(given: unknown): CustomDeviceName {
  const name = typeof given === 'string' ? given.toLowerCase() : '';
  if (placement.custom.has(name) || DEVICE_NAMES.includes(name as DeviceName))
    throw new GradwireError('ALREADY_EXISTS', `there is a device ${show(name)} already`);
  if (/^custom:[\w.-]+$/.test(name)) return name as CustomDeviceName;
  throw invalid(`a name must be like "custom:my-device", not ${show(given)}`);
}

function register<Value>(given: CustomDeviceName, definition: CustomDevice<Value>): RegisteredDevice<Value> {
  const name = freeName(given);
  for (const hook of ['copyIn', 'copyOut', 'execute'] as const)
    checking(hook, () => checkFunction(definition?.[hook]));

  // It outlives an engine, but its tensors do not.
  let proxy: ProxyDevice<Value> | undefined;
  const proxyOn = (connection: Connection): ProxyDevice<Value> =>
    proxy?.connection === connection ? proxy : (proxy = new ProxyDevice(connection, name, definition));
  const isRegistered = (): boolean => placement.custom.get(name) === proxyOn;
  placement.custom.set(name, proxyOn);
  Object.assign(placement, { choose, hasSeveral: true });

  const dispose = (): void => {
    if (!isRegistered()) return;
    placement.custom.delete(name);
    if (proxy)
      proxy.ending = {
        code: 'FAILED_PRECONDITION',
        message: `the tensor belongs to ${name}, which was disposed`,
      };
    if (placement.custom.size === 0) {
      placement.choose = chooseAmongPhysical;
      placement.hasSeveral = (running()?.devices.length ?? 0) > 1;
    }
    definition.dispose?.();
  };
  const usable = <T>(method: string, work: () => T): T =>
    checking(method, () => {
      if (isRegistered() && !tracing.current) return work();
      throw new GradwireError(
        'FAILED_PRECONDITION',
        isRegistered() ? 'it cannot be traced' : `${name} was disposed`,
      );
    });
  return {
    name,
    wrap: (value, spec) =>
      usable('wrap', () => {
        const checked = { dtype: dtypeOf(spec?.dtype), shape: shapeOf(spec.shape) };
        return new Tensor(proxyOn(connect()).handleOf(value, checked));
      }),
    unwrap: (x) =>
      usable('unwrap', () => {
        if (x instanceof Tensor && x.handle.device === proxy) return proxy.valueIn(x.handle);
        throw invalid(
          `expected a tensor on ${name}, not ${x instanceof Tensor ? `one on ${x.device}` : show(x)}`,
        );
      }),
    dispose,
    [DISPOSE]: dispose,
  };
}

/** Adds a device that sees every primitive and copy that is placed on it, by `withDevice`, `to` or an input. */
export function registerDevice<Value>(
  name: CustomDeviceName,
  device: CustomDevice<Value>,
): RegisteredDevice<Value> {
  try {
    return checking('registerDevice', () => register(name, device));
  } catch (error) {
    device?.dispose?.();
    throw error;
  }
}
