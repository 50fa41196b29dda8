// A graph that was stored in version 1 of the JSON has only float32, int32 and bool values, whatever dtypes the attributes
// of its nodes name. Its reader gives those nodes the attribute `default_dtypes`, and they keep to these three.

import { asTensor } from '../../../core/operands.js';
import { dtypeNamed, typeName } from '../../../io/weights/tensorflow/data-types.js';
import { slice } from '../../../ops/blocks.js';
import { concat } from '../../../ops/joining.js';
import { DTYPES, isFloat, isInteger, type DType } from '../../../protocol/dtype.js';
import type { TfAttributes, TfOp, TfOps } from './definition.js';

const defaultOf = (dtype: DType): DType => (isInteger(dtype) ? 'int32' : isFloat(dtype) ? 'float32' : dtype);

/** These attributes give the dtype of the values that an op makes from nothing. */
function withDefaultDTypes(attrs: TfAttributes): TfAttributes {
  const changed = ['dtype', 'element_dtype']
    .filter((name) => attrs[name] !== undefined)
    .map((name) => [name, typeName(DTYPES[defaultOf(dtypeNamed(attrs[name]))].tensorflow)]);
  return { ...attrs, ...Object.fromEntries(changed) };
}

function runOfVersion1(name: string, ops: TfOps): TfOp['run'] {
  const { run } = ops[name];
  if (name === 'LeftShift')
    return (inputs, attrs) =>
      run(
        inputs.map((x) => asTensor(x, dtypeNamed(attrs.T ?? 'int32'))),
        attrs,
        [],
      );
  // An int32 cannot hold a key or a counter, so the seed itself goes in their place.
  if (name === 'StatelessRandomGetKeyCounter') return ([seed]) => [seed, seed];
  if (!/^Stateless.*V2$/.test(name)) return run;
  return ([shape, key, counter, , ...bounds], attrs) =>
    ops[name.slice(0, -2)].run([shape, slice(concat([key, counter]), 0, 2), ...bounds], attrs, []);
}

export const alsoForVersion1 = (ops: TfOps): [string, TfOp][] =>
  Object.entries(ops).map(([name, op]) => [
    name,
    {
      ...op,
      run: (inputs, attrs, read) =>
        attrs.default_dtypes
          ? runOfVersion1(name, ops)(inputs, withDefaultDTypes(attrs), read)
          : op.run(inputs, attrs, read),
      gives(inputs, attrs) {
        const dtypes = op.gives?.(inputs, attrs) ?? inputs.slice(0, 1);
        return attrs.default_dtypes ? dtypes.map(defaultOf) : dtypes;
      },
    },
  ]);
