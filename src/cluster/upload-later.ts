// A tensor whose bytes are still on their way from elsewhere.

import type { Device } from '../core/device.js';
import { enqueue } from '../core/dispatch.js';
import type { Handle } from '../core/handle.js';
import type { DeviceArray } from '../protocol/dtype.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { specOf, type Spec } from '../protocol/shape.js';
import { statusOf } from '../protocol/status.js';

/** The target's later messages wait for the data. A failure travels in its place. */
export function uploadLater(spec: Spec, data: Promise<DeviceArray>, target: Device): Handle {
  const attrs: Attrs<'Upload'> = { ...specOf(spec), data: new Int32Array() };
  target.connection.hold(
    data.then(
      (arrived) => (attrs.data = arrived),
      (error) => (attrs.failure = statusOf(error)),
    ),
  );
  return enqueue('Upload', [], attrs, target)[0];
}
