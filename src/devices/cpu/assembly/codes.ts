// What the kernels and the code that calls them must agree on. This file is both TypeScript and AssemblyScript.

/** An instruction of a fused expression. A name that ends in `Int` is that op's form for int32 and bool. */
// prettier-ignore
export enum Opcode {
  Load, Position, Store,
  ToFloat, ToInt, ToBool, ToBoolInt, Where,
  Abs, Acos, Acosh, Asin, Asinh, Atanh, Ceil, Cos, Cosh, Erf, Exp, Expm1, Floor, Log, Log1p, Neg, Relu, Round, Rsqrt,
  Sigmoid, SigmoidSlope, Sign, Sin, Sinh, Softplus, Sqrt, Tanh,
  Add, Atan2, Div, DivNoNan, FloorDiv, Maximum, Minimum, Mod, Mul, Pow, Sub,
  Equal, IsInf, IsNaN, Less, LessEqual, LogicalAnd, LogicalNot, LogicalOr,
  AbsInt, NegInt, ReluInt, SignInt,
  AddInt, FloorDivInt, MaximumInt, MinimumInt, ModInt, MulInt, PowInt, SubInt,
  EqualInt, LessInt, LessEqualInt,
}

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
export const WORKSPACE_BYTES = 3 << 19;
