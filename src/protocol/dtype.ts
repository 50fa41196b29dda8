// One row for each dtype. Other code asks the row, and neither compares names nor assumes a width.

/** The type of a tensor's elements. */
export type DType = 'float32' | 'int32' | 'bool';

/** What `data()` gives for each dtype. */
export interface TensorData {
  float32: Float32Array<ArrayBuffer>;
  int32: Int32Array<ArrayBuffer>;
  bool: Uint8Array<ArrayBuffer>;
}

/** Values as a device stores them. */
export type DeviceArray = Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer>;

interface ArrayClass<Instance> {
  new (source: number | ArrayLike<number> | ArrayBuffer): Instance;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

export interface DTypeRow {
  readonly kind: 'bool' | 'integer' | 'float';
  /** Where two dtypes meet, the result has the one of higher rank. */
  readonly rank: number;
  readonly lowest: number;
  readonly highest: number;
  /** How users and files see the values. */
  readonly HostArray: ArrayClass<TensorData[DType]>;
  /** How a device stores them. WGSL cannot put a bool in a buffer, so that is an int32 of 0 or 1. */
  readonly DeviceArray: ArrayClass<DeviceArray>;
  readonly wgsl: string;
  /** Its name in each file format. TensorFlow's is a number of the `DataType` enum. */
  readonly safetensors: string;
  readonly numpy: string;
  readonly tensorflow: number;
}

export const INT32_MIN = -(2 ** 31);
export const INT32_MAX = 2 ** 31 - 1;
export const FLOAT32_MAX = 2 ** 128 - 2 ** 104;

export const DTYPES: Readonly<Record<DType, DTypeRow>> = {
  bool: {
    kind: 'bool',
    rank: 0,
    lowest: 0,
    highest: 1,
    HostArray: Uint8Array,
    DeviceArray: Int32Array,
    wgsl: 'i32',
    safetensors: 'BOOL',
    numpy: '|b1',
    tensorflow: 10,
  },
  int32: {
    kind: 'integer',
    rank: 1,
    lowest: INT32_MIN,
    highest: INT32_MAX,
    HostArray: Int32Array,
    DeviceArray: Int32Array,
    wgsl: 'i32',
    safetensors: 'I32',
    numpy: '<i4',
    tensorflow: 3,
  },
  float32: {
    kind: 'float',
    rank: 2,
    lowest: -Infinity,
    highest: Infinity,
    HostArray: Float32Array,
    DeviceArray: Float32Array,
    wgsl: 'f32',
    safetensors: 'F32',
    numpy: '<f4',
    tensorflow: 1,
  },
};

export const DTYPE_NAMES = Object.keys(DTYPES) as readonly DType[];

export const isFloat = (dtype: DType): boolean => DTYPES[dtype].kind === 'float';

export const isInteger = (dtype: DType): boolean => DTYPES[dtype].kind === 'integer';

export const isBool = (dtype: DType): boolean => DTYPES[dtype].kind === 'bool';

/** The bytes of one value in a file, or in the array that `data()` gives. */
export const hostBytes = (dtype: DType): number => DTYPES[dtype].HostArray.BYTES_PER_ELEMENT;

export const deviceBytes = (dtype: DType): number => DTYPES[dtype].DeviceArray.BYTES_PER_ELEMENT;

export const promote = (a: DType, b: DType): DType => (DTYPES[a].rank >= DTYPES[b].rank ? a : b);

/** Whether the dtype has this value. Any number counts for a float, which rounds it. */
export function holds(dtype: DType, value: number): boolean {
  const { kind, lowest, highest } = DTYPES[dtype];
  return kind === 'float' || (Number.isInteger(value) && value >= lowest && value <= highest);
}

export const isInt32 = (value: number): boolean => (value | 0) === value;
