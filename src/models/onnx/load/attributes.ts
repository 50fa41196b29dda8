// The attributes of an ONNX node, as plain data.

import { create } from '@bufbuild/protobuf';
import {
  AttributeProto_AttributeType as Type,
  TensorProto_DataType,
  TensorProtoSchema,
  type AttributeProto,
  type TensorProto,
} from 'onnx-buf';

const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

/** A tensor, a graph and the like give `undefined`. */
export function literalOf({ type, f, i, s, floats, ints, strings }: AttributeProto): unknown {
  const readers: Partial<Record<Type, () => unknown>> = {
    [Type.FLOAT]: () => f,
    [Type.INT]: () => Number(i),
    [Type.STRING]: () => textOf(s),
    [Type.FLOATS]: () => floats,
    [Type.INTS]: () => ints.map(Number),
    [Type.STRINGS]: () => strings.map(textOf),
  };
  return readers[type]?.();
}

const { FLOAT, INT64, STRING, BOOL } = TensorProto_DataType;

/** The value of a `Constant`. */
export function tensorOf({ type, t, f, i, floats, ints }: AttributeProto): TensorProto | undefined {
  const fields: Partial<
    Record<Type, Partial<Pick<TensorProto, 'dataType' | 'dims' | 'floatData' | 'int64Data'>>>
  > = {
    [Type.FLOAT]: { dataType: FLOAT, floatData: [f] },
    [Type.INT]: { dataType: INT64, int64Data: [i] },
    [Type.FLOATS]: { dataType: FLOAT, dims: [BigInt(floats.length)], floatData: floats },
    [Type.INTS]: { dataType: INT64, dims: [BigInt(ints.length)], int64Data: ints },
    [Type.STRING]: { dataType: STRING },
    [Type.STRINGS]: { dataType: STRING },
  };
  return t ?? (fields[type] && create(TensorProtoSchema, fields[type]));
}

/** What a `Loop` has in the place of a limit and a first condition that are left out. */
export const loopDefaults = (): TensorProto[] => [
  create(TensorProtoSchema, { dataType: INT64, int64Data: [2n ** 63n - 1n] }),
  create(TensorProtoSchema, { dataType: BOOL, int32Data: [1] }),
];
