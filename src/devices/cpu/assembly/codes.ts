// What the kernels and the code that calls them must agree on. This file is both TypeScript and AssemblyScript.

/** An instruction of a fused expression. A name that ends in `Int` is that op's form for four int32 at a time. */
// prettier-ignore
export enum Opcode {
  Load, Position, Store,
  Cast, Where, Complex, Imag,
  Abs, Acos, Acosh, Asin, Asinh, Atanh, Ceil, Cos, Cosh, Erf, Erfc, Exp, Expm1, Floor, Log, Log1p, Neg, Relu, Round, Rsqrt,
  Sigmoid, SigmoidSlope, Sign, Sin, Sinh, Softplus, Sqrt, Tanh,
  Add, Atan2, Div, DivNoNan, FloorDiv, Maximum, Minimum, Mod, Mul, Pow, Sub,
  Equal, IsInf, IsNaN, Less, LessEqual, LogicalAnd, LogicalNot, LogicalOr,
  BitwiseAnd, BitwiseOr, BitwiseXor, LeftShift, RightShift,
  AbsInt, NegInt, ReluInt, SignInt,
  AddInt, MaximumInt, MinimumInt, MulInt, SubInt,
  EqualInt, LessInt, LessEqualInt,
}

/** The dtypes, by their width: four bytes, eight, two and one. */
// prettier-ignore
export enum Format {
  float32, int32, uint32,
  int64, uint64, float64, complex64,
  float16, bfloat16, int16, uint16,
  int8, uint8, bool,
}

/** The formats of quantised values. From `q4_k` on, a block has eight groups of 32 values, and before it one. */
// prettier-ignore
export enum Packing { none, q4_0, q4_1, q5_0, q5_1, q8_0, iq4_nl, q4_f32, q8_f32, q4_k, q5_k, q6_k }

// prettier-ignore
export enum Distribution { uniform, normal, truncatedNormal, integer }

// prettier-ignore
export enum Scan { CumSum, CumProd, Recurrence }

// prettier-ignore
export enum Sliding { AvgPool, AvgPoolGrad, Conv2DInputGrad, Conv2DFilterGrad }

// prettier-ignore
export enum Mask { none, bool, float32 }

/** How many elements an expression takes at a time, so that its registers stay in the first-level cache. */
export const BLOCK = 512;

/** With room for a vector past the end. */
export const REGISTER_BYTES = BLOCK * 4 + 64;

/** The longest row of halves that a thread can convert in its own workspace. It needs room for two. */
export const LONGEST_HALF_ROW = 1 << 17;

/** The rows and the columns of one tile of a product of doubles. */
export const DOUBLE_TILE = 128;

/** The most rows, columns and depth of one tile of a matrix product. */
export const TILE = 256;

/** A right tile of this size stays in the first-level cache, so the left one can be read unpacked, row by row. */
export const CACHED_ELEMENTS = 6144;

/** How many queries attention takes at a time. */
export const ATTENDING_QUERIES = TILE / 4;

/** A float sum loses digits as it grows, so no kernel keeps one running total of more values than this. */
export const LONGEST_SERIAL_RUN = 2048;

/** Likewise for sums of whole tiles, which go into doubles after this many. */
export const TILES_PER_CARRY = 64;

/** Each thread's own memory: for registers, or for tiles. */
export const WORKSPACE_BYTES = 7 << 18;

/**
 * After the kernels' constants and a job's structs come the floats of each float16 and of each signed byte. A load is quicker
 * than converting a scale and spreading it over the lanes.
 */
export const HALF_TABLE = 2 << 16;
export const BYTE_TABLE = 6 << 16;
export const TABLES_END = 7 << 16;

/** What a product with quantised weights keeps for each group of 32 inputs. */
export const PREPARED_GROUP_BYTES = 128;
