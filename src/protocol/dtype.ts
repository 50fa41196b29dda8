// One row for each dtype. Other code asks the row, and neither compares names nor assumes a width.

/** What `data()` gives for each dtype. A complex number is its real part and then its imaginary part. */
export interface TensorData {
  bool: Uint8Array<ArrayBuffer>;
  int8: Int8Array<ArrayBuffer>;
  int16: Int16Array<ArrayBuffer>;
  int32: Int32Array<ArrayBuffer>;
  int64: BigInt64Array<ArrayBuffer>;
  uint8: Uint8Array<ArrayBuffer>;
  uint16: Uint16Array<ArrayBuffer>;
  uint32: Uint32Array<ArrayBuffer>;
  uint64: BigUint64Array<ArrayBuffer>;
  float16: Float32Array<ArrayBuffer>;
  bfloat16: Float32Array<ArrayBuffer>;
  float32: Float32Array<ArrayBuffer>;
  float64: Float64Array<ArrayBuffer>;
  complex64: Float32Array<ArrayBuffer>;
}

/** The type of a tensor's elements. */
export type DType = keyof TensorData;

/** The dtypes that a tensor has unless another one is named. */
export type DefaultDType = 'float32' | 'int32' | 'bool';

/** Values as a device stores them, which is also how files do. A half is its 16 bits. */
export type DeviceArray = TensorData[DType];

interface ArrayClass {
  new (source: number | ArrayBuffer): DeviceArray;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

export interface DTypeRow {
  readonly kind: 'bool' | 'integer' | 'float' | 'complex';
  readonly bytes: number;
  /** What a kernel converts it to, to compute with it. */
  readonly arithmetic: DType;
  /** The next dtypes up in JAX's lattice of promotions. */
  readonly above: readonly DType[];
  /** These two are bigints for 64-bit whole numbers. */
  readonly lowest: number | bigint;
  readonly highest: number | bigint;
  /** How users see the values. */
  readonly HostArray: ArrayClass;
  readonly DeviceArray: ArrayClass;
  /** Its name in each file format. TensorFlow's is a number of the `DataType` enum. NumPy has no bfloat16. */
  readonly safetensors: string;
  readonly tensorflow: number;
  readonly numpy: string | undefined;
}

export const INT32_MIN = -(2 ** 31);
export const INT32_MAX = 2 ** 31 - 1;
export const FLOAT32_MAX = 2 ** 128 - 2 ** 104;

function row(
  kind: DTypeRow['kind'],
  DeviceArray: ArrayClass,
  arithmetic: DType,
  above: DType[],
  [safetensors, tensorflow, numpy]: [string, number, string?],
  [lowest, highest]: (number | bigint)[] = [-Infinity, Infinity],
): DTypeRow {
  const bytes = DeviceArray.BYTES_PER_ELEMENT * (kind === 'complex' ? 2 : 1);
  const HostArray = kind === 'float' && bytes === 2 ? Float32Array : DeviceArray;
  return {
    kind,
    bytes,
    arithmetic,
    above,
    lowest,
    highest,
    HostArray,
    DeviceArray,
    safetensors,
    tensorflow,
    numpy,
  };
}

/** Each dtype comes before all those that it promotes to. */
// prettier-ignore
export const DTYPES: Readonly<Record<DType, DTypeRow>> = {
  bool:      row('bool',    Uint8Array,     'int32',     ['uint8', 'int8'],       ['BOOL', 10, '|b1'], [0, 1]),
  uint8:     row('integer', Uint8Array,     'int32',     ['uint16', 'int16'],     ['U8', 4, '|u1'],    [0, 255]),
  int8:      row('integer', Int8Array,      'int32',     ['int16'],               ['I8', 6, '|i1'],    [-128, 127]),
  uint16:    row('integer', Uint16Array,    'int32',     ['uint32', 'int32'],     ['U16', 17, '<u2'],  [0, 65535]),
  int16:     row('integer', Int16Array,     'int32',     ['int32'],               ['I16', 5, '<i2'],   [-32768, 32767]),
  uint32:    row('integer', Uint32Array,    'uint32',    ['uint64', 'int64'],     ['U32', 22, '<u4'],  [0, 2 ** 32 - 1]),
  int32:     row('integer', Int32Array,     'int32',     ['int64'],               ['I32', 3, '<i4'],   [INT32_MIN, INT32_MAX]),
  uint64:    row('integer', BigUint64Array, 'uint64',    ['bfloat16', 'float16'], ['U64', 23, '<u8'],  [0n, 2n ** 64n - 1n]),
  int64:     row('integer', BigInt64Array,  'int64',     ['bfloat16', 'float16'], ['I64', 9, '<i8'],   [-(2n ** 63n), 2n ** 63n - 1n]),
  bfloat16:  row('float',   Uint16Array,    'float32',   ['float32'],             ['BF16', 14]),
  float16:   row('float',   Uint16Array,    'float32',   ['float32'],             ['F16', 19, '<f2']),
  float32:   row('float',   Float32Array,   'float32',   ['float64'],             ['F32', 1, '<f4']),
  float64:   row('float',   Float64Array,   'float64',   ['complex64'],           ['F64', 2, '<f8']),
  complex64: row('complex', Float32Array,   'complex64', [],                      ['C64', 8, '<c8']),
};

export const DTYPE_NAMES = Object.keys(DTYPES) as readonly DType[];

export const isBool = (dtype: DType): boolean => DTYPES[dtype].kind === 'bool';

export const isInteger = (dtype: DType): boolean => DTYPES[dtype].kind === 'integer';

export const isFloat = (dtype: DType): boolean => DTYPES[dtype].kind === 'float';

export const isComplex = (dtype: DType): boolean => DTYPES[dtype].kind === 'complex';

export const isReal = (dtype: DType): boolean => !isComplex(dtype);

/** Floats and complex numbers, which are the dtypes that have gradients. */
export const isInexact = (dtype: DType): boolean => isFloat(dtype) || isComplex(dtype);

/** Stored in fewer bits than the 32 that it is computed with. */
export const isNarrow = (dtype: DType): boolean => DTYPES[dtype].bytes < 4;

export const isWide = (dtype: DType): boolean => DTYPES[dtype].bytes > 4;

/** float16 or bfloat16. */
export const isHalf = (dtype: DType): boolean => isFloat(dtype) && isNarrow(dtype);

export const isSigned = (dtype: DType): boolean => DTYPES[dtype].lowest < 0;

export const arithmeticOf = (dtype: DType): DType => DTYPES[dtype].arithmetic;

export const bytesPerElement = (dtype: DType): number => DTYPES[dtype].bytes;

const reaches = (from: DType, to: DType): boolean =>
  from === to || DTYPES[from].above.some((next) => reaches(next, to));

/** The narrowest dtype that both promote to. No integer holds both uint64 and a signed one, so they give float64. */
export function promote(a: DType, b: DType): DType {
  if (a === b || isBool(a)) return b;
  const common = DTYPE_NAMES.find((dtype) => reaches(a, dtype) && reaches(b, dtype))!;
  return isInteger(a) && isInteger(b) && !isInteger(common) ? 'float64' : common;
}

/** Whether the dtype has this value. Any number counts for a float, which rounds it. */
export function holds(dtype: DType, value: number | bigint): boolean {
  const { lowest, highest } = DTYPES[dtype];
  return isInexact(dtype) || (Number.isInteger(Number(value)) && value >= lowest && value <= highest);
}

export const isInt32 = (value: number): boolean => (value | 0) === value;
