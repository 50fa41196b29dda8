// TensorFlow's dtypes, which its checkpoints and its graphs give as numbers.

import { DTYPE_NAMES, DTYPES, type DType } from '../../../protocol/dtype.js';
import { GradwireError, show } from '../../../protocol/status.js';
import type { Element } from '../elements.js';

/** The index of each name is its number. */
const NAMES =
  `invalid float double int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 qint32 bfloat16
  qint16 quint16 uint16 complex128 half resource variant uint32 uint64 float8_e5m2 float8_e4m3fn`.split(
    /\s+/,
  );

/** How the dtypes that Gradwire converts on loading are stored. */
const CONVERTED: Readonly<Partial<Record<string, Element>>> = {
  float8_e5m2: 'F8_E5M2',
  float8_e4m3fn: 'F8_E4M3',
};

/** TensorFlow 1 adds this to the dtype of a reference to a variable. */
const REFERENCE = 100;

export const typeName = (type = 0): string => NAMES[type % REFERENCE] ?? `number ${type}`;

/** An unknown name gives 0, which is `invalid`. */
export const typeNumber = (name: string): number => Math.max(NAMES.indexOf(name), 0);

const sameInGradwire = (type: number): DType | undefined =>
  DTYPE_NAMES.find((dtype) => DTYPES[dtype].tensorflow === type);

/** How the values of a dtype are stored, if Gradwire can read them. */
export function elementOf(type: number): Element | undefined {
  const dtype = sameInGradwire(type);
  return dtype ? DTYPES[dtype].safetensors : CONVERTED[NAMES[type]];
}

/** The dtype that a model computes in where TensorFlow uses this one. A `variant` is a tensor list's token. */
export function dtypeNamed(name: unknown): DType {
  const dtype = sameInGradwire(typeNumber(String(name)));
  if (dtype) return dtype;
  if (name === 'variant') return 'float32';
  throw new GradwireError('UNIMPLEMENTED', `Gradwire has no tensors of dtype ${show(name)}`);
}
