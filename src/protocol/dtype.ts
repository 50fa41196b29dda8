/** The type of a tensor's elements. */
export type DType = 'float32' | 'int32' | 'bool';

/** Values as a device stores them. WGSL cannot put a bool in a buffer, so it takes an int32 of 0 or 1. */
export type DeviceArray = Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer>;

/** From narrowest to widest. */
export const DTYPES: readonly DType[] = ['bool', 'int32', 'float32'];

export const DEVICE_BYTES: Readonly<Record<DType, number>> = { bool: 4, int32: 4, float32: 4 };

export const INT32_MIN = -(2 ** 31);
export const INT32_MAX = 2 ** 31 - 1;

export const isInt32 = (value: number): boolean => (value | 0) === value;

export const promote = (a: DType, b: DType): DType => (a === 'float32' || b === 'bool' ? a : b);

export const FLOAT32_MAX = 2 ** 128 - 2 ** 104;
