// Copies between engines, and refuses at the call what a server would end the link for.

import { underSignal } from '../../core/cancellation.js';
import type { Device } from '../../core/device.js';
import { enqueue } from '../../core/dispatch.js';
import type { Handle } from '../../core/handle.js';
import { decoded } from '../../protocol/pixels.js';
import type { Attrs, Op } from '../../protocol/primitives/index.js';
import { runsRoutines, type Routine, type Running } from '../../protocol/primitives/routines.js';
import { bytesOf, deviceArrayOf, type Spec } from '../../protocol/shape.js';
import { GradwireError } from '../../protocol/status.js';
import { uploadLater } from '../upload-later.js';
import { RemoteConnection } from './connection.js';

const withoutWgsl = new WeakSet<Routine>();

function hasWgsl(op: Op, attrs: unknown): boolean {
  if (!runsRoutines(op)) return op === 'Custom';
  return (attrs as Running).routines.some((routine) => {
    if (withoutWgsl.has(routine)) return false;
    if (routine.nodes.some((node) => hasWgsl(node.op, node.attrs))) return true;
    withoutWgsl.add(routine);
    return false;
  });
}

function checkFits(spec: Spec, { connection, name }: Device): void {
  // The other half is for the rest of its batch.
  const most = connection instanceof RemoteConnection ? connection.terms.maxMessageBytes / 2 : Infinity;
  if (bytesOf(spec) <= most) return;
  throw new GradwireError(
    'RESOURCE_EXHAUSTED',
    `${bytesOf(spec)} bytes are past the ${most} that can be sent to ${name} at once. Raise the server's --max-message`,
  );
}

function carry(source: Handle, target: Device): Handle {
  checkFits(source, target);
  const data = source.device.connection.read(source).then((bytes) => deviceArrayOf(source, bytes));
  return uploadLater(source, data, target);
}

const mirrors = new WeakMap<Handle, Map<Device, Handle>>();

/** A copy that an op makes by itself is kept until its source is released, so it is sent only once. */
function mirrorOf(source: Handle, target: Device): Handle {
  const known = mirrors.get(source) ?? new Map<Device, Handle>();
  if (!known.has(target)) {
    const mirror = carry(source, target).retain();
    mirrors.set(source, known.set(target, mirror));
    (source.onRelease ??= []).push(() => mirror.release());
  }
  return known.get(target)!;
}

export function bridge(
  op: Op,
  [source]: readonly Handle[],
  attrs: unknown,
  device: Device,
): Handle[] | undefined {
  const { connection } = device;
  // The server would refuse it, and each op on it would bring it back.
  if (
    op === 'Copy' &&
    source.dtype === 'float64' &&
    connection instanceof RemoteConnection &&
    !device.hasDoubles
  )
    return enqueue('Identity', [source], undefined, source.device);
  if (op === 'Copy' && source.device.connection !== connection) {
    if (!(attrs as Attrs<'Copy'>).isImplicit) return [carry(source, device)];
    // A mirror outlives the signal of the op that made it.
    return enqueue('Identity', [underSignal(undefined, () => mirrorOf(source, device))], undefined, device);
  }
  if (!(connection instanceof RemoteConnection)) return undefined;
  if (!connection.terms.allowsWgsl && hasWgsl(op, attrs)) {
    const remedy = 'Give the op a fallback, or start the server with --allow-wgsl';
    throw new GradwireError('PERMISSION_DENIED', `${device.name} runs no WGSL of yours. ${remedy}`);
  }
  if (op !== 'Upload') return undefined;
  const upload = attrs as Attrs<'Upload'>;
  checkFits(upload, device);
  return upload.pixels && enqueue(op, [], decoded(upload), device);
}
