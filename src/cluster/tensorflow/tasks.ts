// A task as a device. It is only a name that a trace records, and each cluster looks it up among its own.

import type { Connection } from '../../core/connection.js';
import { Device } from '../../core/device.js';
import { placement } from '../../core/placement.js';
import type { TaskName } from '../../protocol/devices.js';
import { GradwireError } from '../../protocol/status.js';

function addDevice(name: TaskName): void {
  const refuse = (): never => {
    throw new GradwireError('FAILED_PRECONDITION', `${name} runs only what a cluster's jit has traced`);
  };
  let device: Device | undefined;
  const deviceOn = (connection: Connection): Device =>
    Object.assign(new Device(connection, name, new Promise(() => {})), {
      interceptor: { run: refuse, fetch: refuse },
    });
  placement.custom.set(name, (connection) =>
    device?.connection === connection ? device : (device = deviceOn(connection)),
  );
  placement.hasSeveral = true;
}

/** From the names of a cluster's devices, TensorFlow's name of each task by Gradwire's, in order. */
export function tasksOf(devices: readonly string[]): Map<TaskName, string> {
  const own = devices.map((device) => device.replace(/\/device:.*/, ''));
  const sorted = own.sort(new Intl.Collator('en', { numeric: true }).compare);
  const tasks = new Map(
    sorted.map((task) => [task.replace('/replica:0', '').toLowerCase() as TaskName, task]),
  );
  for (const name of tasks.keys()) if (!placement.custom.has(name)) addDevice(name);
  return tasks;
}
