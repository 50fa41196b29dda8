// What the visitor's code imports from 'playground'.

import * as gw from 'gradwire';
import type { View } from '../messages.js';
import { graphsOf } from './graphs.js';
import { layOut } from './layout.js';
import { sendIfRoom, viewOfText } from './output.js';
import { spell } from './spelling.js';
import { viewOfTensor } from './tensor-view.js';

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

const holdsTensors = (value: unknown): value is object =>
  (isRecord(value) || Array.isArray(value)) &&
  Object.values(value).some((inner) => inner instanceof gw.Tensor);

export interface Showing {
  /** Shows tensors and other values. The keys of an object name them. */
  show(...values: unknown[]): void;
  /** Draws the graph of `f` for these arguments. */
  showGraph(f: (...args: unknown[]) => unknown, ...args: unknown[]): void;
  log(...values: unknown[]): void;
}

/** `viewOfFailure` is given an error, and another whose stack is that of the call that met it. */
export function createShowing(
  device: gw.DeviceName,
  viewOfFailure: (error: unknown, call: Error) => View,
): Showing {
  function sendLater(make: () => Promise<View>): void {
    sendIfRoom(() => {
      const call = new Error();
      return make().catch((error) => viewOfFailure(error, call));
    });
  }

  function showNamed(name: string, value: unknown): void {
    if (value instanceof gw.Tensor) sendLater(() => viewOfTensor(name, value));
    else if (holdsTensors(value))
      for (const [key, inner] of Object.entries(value)) showNamed(name ? `${name}.${key}` : key, inner);
    else sendIfRoom(() => viewOfText(name ? `${name}: ${spell(value)}` : spell(value)));
  }

  function show(...values: unknown[]): void {
    for (const value of values) {
      if (isRecord(value)) for (const [name, inner] of Object.entries(value)) showNamed(name, inner);
      else showNamed('', value);
    }
  }

  return {
    show,
    showGraph: (f, ...args) =>
      sendLater(async () => {
        const { traced, optimized } = await graphsOf(device, f, args);
        return { kind: 'graph', name: f.name, traced: layOut(traced), optimized: layOut(optimized) };
      }),
    log(...values) {
      const tensors = values.filter((value) => value instanceof gw.Tensor);
      if (tensors.length < values.length)
        sendIfRoom(() => viewOfText(values.map((value) => spell(value)).join(' ')));
      show(...tensors);
    },
  };
}
