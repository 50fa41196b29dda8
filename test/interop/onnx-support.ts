import * as gw from 'gradwire';
import { expect } from 'vitest';

export const tensorsOf = (arrays) =>
  Object.fromEntries(
    Object.entries(arrays).map(([name, { values, shape, dtype }]) => [name, gw.tensor(values, shape, dtype)]),
  );

/** Whole numbers must be equal. A float may be off by `relative` of itself, and by `absolute` of the largest in its tensor. */
export async function expectArrays(results, expected, { relative = 1e-3, absolute = 1e-6 } = {}) {
  for (const [name, { dtype, shape, values }] of Object.entries(expected)) {
    expect({ name, dtype: results[name].dtype, shape: results[name].shape }).toEqual({ name, dtype, shape });
    const actual = await results[name].data();
    const largest =
      dtype.includes('float') &&
      values.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
    const isClose = (value, i) =>
      value === actual[i] ||
      Object.is(value, actual[i]) ||
      (largest !== false &&
        Number.isFinite(value) &&
        Math.abs(value - actual[i]) <= relative * Math.abs(value) + absolute * largest);
    const at = values.findIndex((value, i) => !isClose(value, i));
    expect(at < 0 ? 'close' : `${name}[${at}] is ${actual[at]}, not ${values[at]}`).toBe('close');
  }
}
