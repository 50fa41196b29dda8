import * as gw from 'gradwire';
import { expect } from 'vitest';
import { expectClose } from '../support/values.js';

export const ints = (...values) => gw.tensor(Int32Array.from(values));
export const int = (value) => gw.scalar(value, 'int32');

/** The same nesting, with each tensor's values. */
export async function read(value) {
  if (value instanceof gw.Tensor) return value.array();
  if (Array.isArray(value)) return Promise.all(value.map(read));
  if (value instanceof Map) return new Map(await read([...value]));
  return value?.constructor === Object ? Object.fromEntries(await read(Object.entries(value))) : value;
}

export const expectValues = async (actual, expected) => expect(await read(actual)).toEqual(expected);

/** Two nestings of tensors, which may have been fused in other ways. */
export async function expectSame(actual, expected) {
  const [ours, theirs] = [actual, expected].map((tensors) => [tensors].flat(Infinity));
  expect(ours.map(String)).toEqual(theirs.map(String));
  for (const [i, tensor] of theirs.entries()) await expectClose(ours[i], await tensor.data());
}

export const eagerly = (f) => f;

export const MODES = [
  ['eagerly', eagerly],
  ['under jit', gw.jit],
];

const reverse = (f) => gw.grad((x) => f(x).square());
const forward = (f) => (x) => gw.jvp(f, [x], [x.cos()]).tangent;

/** Each turns a function of one tensor into another. */
export const DERIVATIVES = {
  reverse,
  forward,
  'reverse over reverse': (f) => reverse(reverse(f)),
  'forward over reverse': (f) => forward(reverse(f)),
  'reverse over forward': (f) => reverse(forward(f)),
  'forward over forward': (f) => forward(forward(f)),
};

/** What `scan` means, as a JavaScript loop over tensors. */
export function unrolled(step, state, xs, { length, reverse } = {}) {
  const slices = xs ? xs.unstack() : new Array(length).fill();
  const ys = [];
  for (const [i, x] of reverse ? [...slices.entries()].reverse() : slices.entries())
    [state, ys[i]] = step(state, x);
  return [state, ys[0] && gw.stack(ys)];
}

export function seeded(work) {
  gw.setSeed(7);
  return work();
}
