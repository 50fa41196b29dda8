// Narrow values share words and wide ones span two, so each way of moving them is tried at odd sizes and offsets.

import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { range, sizeOf } from '../support/values.js';
import { expectValues } from './support.js';

useEngine();

const MOVES = {
  'a slice at an odd offset': (x) => x.slice([1, 3], [-1, 6]),
  'a transpose': (x) => x.transpose(),
  'a reversal with a stride': (x) => x.stridedSlice([-1, -2], [0, 0], [-1, -3], 0, 3),
  'a broadcast of a column': (x) => x.slice([0, 1], [-1, 1]).broadcastTo([x.shape[0], 8]),
  'a concatenation of odd parts': (x) =>
    gw.concat([x.slice([0, 2], [-1, 3]), x, x.slice([0, 1], [-1, 1])], 1),
  'a concatenation of rows': (x) => gw.concat([x, x.reverse(0)]),
  padding: (x) => x.pad([[1, 0], [3, 2]], 1), // prettier-ignore
  'a gather of rows': (x) => x.gather([2, 0, 2]),
  'a gather of columns': (x) => x.gather([8, 1, 1, 0, 5], 1),
  'a choice by a condition': (x) => gw.where(gw.range(0, x.shape[1]).mod(3).equal(0), x, x.reverse(1)),
  'an update at an offset on the device': (x) =>
    x.sliceUpdate(x.slice([0, 4], [2, 3]), gw.tensor([1, 5], [2], 'int32')),
  'an update of a variable in place': (x) => {
    const state = gw.variable(x);
    state.assign(state.sliceUpdate(x.slice([0, 4], [2, 3]), [1, 1]));
    state.assign(gw.where(gw.range(0, x.shape[1]).less(3), x.reverse(0), state));
    return state.clone();
  },
  'a scan over rows': (x) => gw.scan((before, row) => [row, before], x.gather(1), x, { reverse: true })[1],
  'a branch': (x) => gw.cond(x.cast('bool').any(), () => x.reverse(1), () => x), // prettier-ignore
  'a jitted function': (x) => gw.jit((each) => gw.stack(each.unstack(1).slice(2, 5)))(x),
};

// One dtype of each width and each kind of conversion. Moving float32 is tested elsewhere, and gives the right places.
describe.each(['bool', 'int8', 'uint16', 'float16', 'bfloat16', 'int64', 'float64', 'complex64'])(
  '%s',
  (dtype) => {
    const valueAt = (i) => {
      if (dtype === 'bool') return [Number(i % 3 > 0)];
      if (dtype === 'int64') return [i < 2 ? BigInt(i) : BigInt(i) - (BigInt(i) << 40n)];
      if (dtype === 'complex64') return [i, i < 2 ? 0 : -i];
      return [(i % 113) * (dtype === 'int8' && i > 1 ? -1 : 1)];
    };

    test.each(Object.keys(MOVES))('%s', async (name) => {
      for (const shape of [
        [3, 9],
        [37, 20],
      ]) {
        // prettier-ignore
        const places = range(sizeOf(shape));
        const moved = MOVES[name](gw.tensor(places, shape));
        const wanted = [...(await moved.data())].flatMap(valueAt);
        await expectValues(
          MOVES[name](gw.tensor(places.flatMap(valueAt), shape, dtype)),
          { dtype, shape: moved.shape },
          wanted,
        );
      }
    });
  },
);

test.each(['float16', 'bfloat16'])(
  'every %s keeps its bits through a copy, and its value through float32',
  async (dtype) => {
    const bits = gw.range(0, 65536, 1, 'uint16');
    const halves = bits.bitcast(dtype);
    expect(await halves.reverse().bitcast('uint16').data()).toEqual(Uint16Array.from(range(65536)).reverse());
    const [values, widened] = await Promise.all([halves.data(), halves.toFloat().data()]);
    expect(widened.every((value, i) => Object.is(value, values[i]))).toBe(true);
    for (const again of [gw.tensor(widened).cast(dtype), gw.tensor(widened, null, dtype)])
      expect(
        (await again.bitcast('uint16').data()).every((each, i) => each === i || Number.isNaN(values[i])),
      ).toBe(true);
  },
);

test('bitcast gives the bytes in little-endian order, from any view', async () => {
  const x = gw.tensor([1, -2, 0.1]);
  const { buffer } = Float32Array.of(0.1, -2, 1);
  const bytes = x.reverse().bitcast('uint8');
  expect([bytes.shape, await bytes.data()]).toEqual([[3, 4], new Uint8Array(buffer)]);
  expect(await bytes.flatten().slice(1, 8).bitcast('int64').item()).toBe(
    new DataView(buffer).getBigInt64(1, true),
  );
  expect(() => x.bitcast('int64')).toThrow(/bitcast: one int64 takes a last axis of 2 float32/);
  expect(() => x.bitcast('bool')).toThrow(/does not take bool/);
});

test('a variable can be assigned from a bitcast of itself', async () => {
  const state = gw.variable([1, 2]);
  state.assign(state.bitcast('int32').rightShift(23).toFloat());
  expect(await state.array()).toEqual([127, 128]);
});

test('a float32 between two neighbours goes to the nearer float16, and at a tie to the even one', async () => {
  const values = await gw.range(0, 0x7c00, 1, 'uint16').bitcast('float16').data();
  const lower = range(0x7c00);
  const middles = gw.tensor(lower.map((i) => -(values[i] + (values[i + 1] ?? 65536)) / 2)).bitcast('int32');
  const bitsAt = (step) => middles.add(step).bitcast('float32').cast('float16').bitcast('uint16').data();
  const negative = (choose) => Uint16Array.from(lower, (i) => 0x8000 + choose(i));
  expect(await bitsAt(-1)).toEqual(negative((i) => i));
  expect(await bitsAt(0)).toEqual(negative((i) => i + (i % 2)));
  expect(await bitsAt(1)).toEqual(negative((i) => i + 1));
});
