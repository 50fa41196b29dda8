// Runs one primitive on the page: applies its shape rule, queues it for the worker, and tells the tapes.

import type { DeviceChoice } from '../protocol/devices.js';
import { arithmeticOf, type DType } from '../protocol/dtype.js';
import { labelWith } from '../protocol/label.js';
import {
  checksInputs,
  hasKernel,
  inferSpecs,
  PRIMITIVES,
  takesAll,
  takesPacked,
  type Attrs,
  type Op,
} from '../protocol/primitives/index.js';
import type { Running } from '../protocol/primitives/routines.js';
import type { Node } from '../protocol/program.js';
import { specOf, type Spec } from '../protocol/shape.js';
import { invalid } from '../protocol/status.js';
import type { CallSite } from './call-site.js';
import { composites } from './composites.js';
import type { Device } from './device.js';
import { connect } from './engine.js';
import { Handle } from './handle.js';
import { links } from './links.js';
import { describeOrigin, type Origin } from './origin.js';
import { checkMayCopy, onDevice, placement } from './placement.js';
import type { Rules } from './rules.js';
import { Tensor } from './tensor.js';
import { tracing } from './tracing.js';
import { watchers } from './watchers.js';

/** One use of a primitive, or of a function with a gradient of its own. */
export interface Call {
  readonly op: Op;
  readonly attrs: unknown;
  readonly label: string;
  readonly inputs: readonly Handle[];
  readonly outputs: readonly Handle[];
  readonly custom?: {
    readonly rules: Rules | undefined;
    /** What the function computed. The outputs are the same values under new names. */
    readonly values: readonly Handle[];
    readonly saved: readonly Handle[];
  };
}

/** Something that sees every call while it is active, such as a tape. */
export interface Recorder {
  record?(call: Call): void;
  /** Comes after every `record`, for a recorder that runs ops of its own on the outputs. */
  follow?(call: Call): void;
  /** Says whether an op on this value would matter to it. A recorder without this must see every primitive. */
  readonly watches?: (handle: Handle) => boolean;
  /** Recorders that are paused while this one records on their behalf. */
  readonly standsFor?: readonly Recorder[];
}

interface Context {
  /** The public op that is running. */
  label: string | undefined;
  /** Outermost first. */
  recorders: readonly Recorder[];
  /** What cancels the ops that are queued now. */
  abort: { readonly signal: AbortSignal; readonly id: number } | undefined;
  /** The place in the user's code of the op that is being differentiated or replayed. */
  origin: Origin | undefined;
  /** The innermost module that is being called. */
  layer: { readonly path: string } | undefined;
  /** The user's line on whose behalf a layer or `fit` runs ops. */
  caller: CallSite | undefined;
}

export const context: Context = {
  label: undefined,
  recorders: [],
  abort: undefined,
  origin: undefined,
  layer: undefined,
  caller: undefined,
};

/** Runs `work` with one field of the context changed. */
export function withContext<Key extends keyof Context, T>(key: Key, value: Context[Key], work: () => T): T {
  const outer = context[key];
  context[key] = value;
  try {
    return work();
  } finally {
    context[key] = outer;
  }
}

export function withRecorders<T>(recorders: readonly Recorder[], work: () => T): T {
  const outer = context.recorders;
  context.recorders = recorders;
  try {
    return work();
  } finally {
    context.recorders = outer;
  }
}

export function announce(call: Call): void {
  const { recorders } = context;
  for (const recorder of recorders) recorder.record?.(call);
  for (const recorder of recorders) recorder.follow?.(call);
}

let nextId = 0;

export const newHandle = (device: Device, spec: Spec): Handle => new Handle(device, nextId++, spec);

/** Queues a primitive without telling the tapes. The caller must retain each output. */
export function enqueue<O extends Op>(
  op: O,
  inputs: readonly Handle[],
  attrs: Attrs<O>,
  device: Device = inputs[0].device,
): Handle[] {
  const specs = inferSpecs(op, inputs, attrs);
  const origin = context.origin ?? originOf(op, specs, device);
  if (!origin) return send(op, inputs, attrs, specs, device);
  const outputs = withContext('origin', origin, () => send(op, inputs, attrs, specs, device));
  for (const handle of outputs) handle.origin = origin;
  return outputs;
}

function originOf(op: Op, specs: readonly Spec[], device: Device): Origin | undefined {
  const site = watchers.callSites?.tracks(device)
    ? watchers.callSites.find()
    : tracing.current?.siteOf(op, specs);
  return site || (context.layer && checksInputs(op)) ? { ...site, layer: context.layer?.path } : undefined;
}

function send<O extends Op>(
  op: O,
  inputs: readonly Handle[],
  attrs: Attrs<O>,
  specs: readonly Spec[],
  device: Device,
): Handle[] {
  if (tracing.current) return tracing.current.add(op, inputs, attrs, specs, device);
  const label = context.label ?? op;
  // Only a copy has an input on another device. `at` is used because V8 deoptimizes at an index past the end.
  const interceptor = device.interceptor ?? inputs.at(0)?.device.interceptor;
  if (interceptor) return interceptor.run({ op, attrs, label, inputs }, specs, device);
  const linked = links.run?.(op, inputs, attrs, device);
  if (linked) return linked;
  const { commands } = device.connection;
  const placed = context.origin ? labelWith(label, describeOrigin(context.origin)) : label;
  const node = { op, attrs, inputs: inputs.map(({ id }) => id), output: nextId, label: placed } as Node;
  commands.aimAt(device.name as DeviceChoice);
  commands.add(context.abort ? { ...node, signal: context.abort.id } : node);
  return specs.map((spec) => {
    const handle = newHandle(device, spec);
    device.ledger.add(handle);
    watchers.made?.(handle);
    return handle;
  });
}

export const handlesOf = (tensors: readonly Tensor[]): Handle[] => tensors.map(({ handle }) => handle);

export const tensorsOf = (handles: readonly Handle[]): Tensor[] =>
  handles.map((handle) => new Tensor(handle));

export function copyTo(x: Tensor, to: Device['name'], isImplicit = false): Tensor {
  // Only Gradwire's own devices know the packed formats.
  const value = x.quantization && connect().deviceNamed(to).interceptor ? unpacked(x) : x;
  return dispatch('Copy', [value], { ...specOf(value), from: x.handle.device.name, to, isImplicit })[0];
}

/** The same values as ordinary floats, where they lie. */
export const unpacked = (x: Tensor): Tensor =>
  x.quantization ? onDevice(x.handle.device, () => dispatch('Dequantize', [x], undefined)[0]) : x;

/** The tensor itself, or if the policy allows, its copy on that device. */
export function brought(x: Tensor, device: Device): Tensor {
  const { handle } = x;
  if (handle.device.is(device) || (isDouble(x) && !device.hasDoubles)) return x;
  checkMayCopy(handle, device, context.label ?? 'an op');
  return copyTo(x, device.name, true);
}

const isPacked = (x: Tensor): boolean => x.quantization !== undefined;

const isDouble = ({ dtype }: Partial<Spec>): boolean => dtype === 'float64';

/** Whether a primitive with these attributes makes a float64 value, itself or in one of its routines. */
const makesDoubles = (attrs: Partial<Spec & Running> | undefined): boolean =>
  attrs !== undefined &&
  (isDouble(attrs) ||
    attrs.routines?.some(({ nodes }) => nodes.some((node) => makesDoubles(node.attrs as Spec))) === true);

function placedFor(tensors: readonly Tensor[]): Device {
  const device = placement.hasSeveral
    ? placement.choose(tensors.map((x) => x.handle.device))
    : (placement.device ?? tensors.at(0)?.handle.device);
  return device ?? connect().deviceNamed('auto');
}

/**
 * Where an op on these inputs runs. WebGPU has no float64, so that goes to the CPU. A branch or a loop goes there as a
 * whole, once it has been traced.
 */
export function deviceFor(tensors: readonly Tensor[], attrs?: unknown, placed = placedFor(tensors)): Device {
  const moves = !placed.hasDoubles && (tensors.some(isDouble) || makesDoubles(attrs as Spec));
  return moves && !tracing.current?.bodyOn ? connect().deviceNamed('cpu') : placed;
}

/** Computes a primitive that has no kernel for this device, or for these dtypes. */
function runWithoutKernel<O extends Op>(op: O, inputs: readonly Tensor[], attrs: Attrs<O>): Tensor[] {
  // The shape rule refuses bad inputs in the same words on every device.
  const specs = inferSpecs(op, inputs, attrs);
  const cast = (x: Tensor, dtype: DType): Tensor =>
    x.dtype === dtype ? x : dispatch('Cast', [x], { dtype })[0];
  const { takes } = PRIMITIVES[op];
  const odd = takes && inputs.find(({ dtype }) => !takes(dtype));
  if (odd && takes(arithmeticOf(odd.dtype))) {
    const widened = inputs.map((x) => (takes(x.dtype) ? x : cast(x, arithmeticOf(x.dtype))));
    return dispatch(op, widened, attrs).map((y, i) => cast(y, specs[i].dtype));
  }
  const composite = composites.get(op);
  if (!composite) throw invalid(`it does not take ${odd!.dtype}`);
  return [composite(inputs, attrs)].flat();
}

export function dispatch<O extends Op>(op: O, tensors: readonly Tensor[], attrs: Attrs<O>): Tensor[] {
  const placed = op === 'Copy' ? connect().deviceNamed((attrs as Attrs<'Copy'>).to) : placedFor(tensors);
  const device = op === 'Copy' ? placed : deviceFor(tensors, attrs, placed);
  device.checkOpen();
  // No policy forbids the copies that float64 needs, since the user has no choice.
  const moved =
    device === placed
      ? tensors
      : tensors.map((x) => (x.handle.device.is(device) ? x : copyTo(x, device.name, true)));
  if (!hasKernel(op, device.name) || !takesAll(op, tensors))
    return onDevice(device, () => runWithoutKernel(op, moved, attrs));
  let operands = placement.hasSeveral && op !== 'Copy' ? moved.map((x) => brought(x, device)) : moved;
  if (operands.some(isPacked))
    operands = operands.map((x, i, all) => (takesPacked(op, i, all, attrs) ? x : unpacked(x)));
  const inputs = handlesOf(operands);
  const outputs = enqueue(op, inputs, attrs, device);
  const results = tensorsOf(outputs);
  if (context.recorders.length > 0 && outputs.length > 0)
    announce({ op, attrs, label: context.label ?? op, inputs, outputs });
  return results;
}
