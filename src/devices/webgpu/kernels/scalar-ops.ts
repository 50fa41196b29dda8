// The WGSL of each elementwise primitive. A bool is an i32 of 0 or 1.
// The table has those for f32 and i32. Every other type has a file, with a function such as `Add_int64` for each.

import arithmetic from '../../../../shaders/arithmetic.wgsl';
import complex64 from '../../../../shaders/dtypes/complex64.wgsl';
import integer64 from '../../../../shaders/dtypes/integer64.wgsl';
import pairs from '../../../../shaders/dtypes/pairs.wgsl';
import uint32 from '../../../../shaders/dtypes/uint32.wgsl';
import exponential from '../../../../shaders/exponential.wgsl';
import trigonometry from '../../../../shaders/trigonometry.wgsl';
import {
  arithmeticOf,
  DTYPES,
  isBool,
  isComplex,
  isFloat,
  isNarrow,
  isSigned,
  isWide,
  type DType,
} from '../../../protocol/dtype.js';
import type { ShaderFile } from '../../../protocol/packs.js';
import type { ElementwiseOp } from '../../../protocol/primitives/elementwise.js';
import type { OpOn } from '../../../protocol/primitives/index.js';
import { wgslType, type Shader } from '../shader.js';

/** The library files, each after those that it calls. */
const LIBRARY = [arithmetic, exponential, trigonometry];

export function includeLibrary(shader: Shader, last = trigonometry): Shader {
  for (const file of LIBRARY.slice(0, LIBRARY.indexOf(last) + 1)) shader.include(file);
  return shader;
}

interface Context {
  readonly shader: Shader;
  /** The dtype that the last argument is computed in, and that of the result. */
  readonly from: DType;
  readonly to: DType;
}

interface ScalarOp {
  (args: readonly string[], context: Context): string;
  /** The library file that it needs. */
  readonly file?: ShaderFile;
}

/** Calls a library function. A name that ends in `_` has one form for each type. */
function call(name: string, file?: ShaderFile): ScalarOp {
  const code: ScalarOp = (args, { shader, from }) => {
    if (file) includeLibrary(shader, file);
    return `${name}${name.endsWith('_') ? wgslType(from) : ''}(${args.join(', ')})`;
  };
  return Object.assign(code, { file });
}

type Supported = ElementwiseOp & OpOn<'webgpu'>;

/** Gives false for float32 and int32, which have no file. */
function includeFunctionsOf(shader: Shader, dtype: DType): boolean {
  if (isComplex(dtype)) includeLibrary(shader).include(complex64);
  else if (isWide(dtype)) shader.include(pairs).include(integer64, { dtype, signed: `${isSigned(dtype)}` });
  else if (!isSigned(dtype)) includeLibrary(shader, arithmetic).include(uint32);
  else return false;
  return true;
}

const cast: ScalarOp = ([x], { shader, from, to }) => {
  const [type, computed] = [wgslType(from), arithmeticOf(to)];
  includeLibrary(shader, arithmetic);
  if (isBool(to))
    return from === 'float32'
      ? `i32(!is_zero(${x}))`
      : `1 - ${scalarCode(shader, 'Equal', [x, `${type}()`], from)}`;
  if (isComplex(from)) return cast([`${x}.x`], { shader, from: 'float32', to });
  if (isComplex(to)) return `vec2f(${cast([x], { shader, from, to: 'float32' })}, 0.0)`;
  if (isFloat(from) && isFloat(to)) return x;
  if (isFloat(from) || isFloat(to)) {
    includeFunctionsOf(shader, isFloat(to) ? from : computed);
    if (isFloat(to)) return `${from}_to_float(${x})`;
    const whole = `float_to_${computed}(${x})`;
    return isNarrow(to) ? `clamp(${whole}, ${DTYPES[to].lowest}, ${DTYPES[to].highest})` : whole;
  }
  if (!isWide(to)) return `${wgslType(to)}(${x}${isWide(from) ? '.x' : ''})`;
  return isWide(from) ? x : `vec2u(u32(${x}), select(0u, ~0u, ${x} < 0))`;
};

const SCALAR_OPS: Readonly<Record<Supported, ScalarOp>> = {
  Abs: call('abs'),
  Acos: call('safe_acos', trigonometry),
  Acosh: call('safe_acosh', exponential),
  Asin: call('safe_asin', trigonometry),
  Asinh: call('safe_asinh', exponential),
  Atanh: call('safe_atanh', exponential),
  Ceil: call('ceil'),
  Cos: call('safe_cos', trigonometry),
  Cosh: call('safe_cosh', exponential),
  Erf: call('erf', exponential),
  Erfc: call('erfc', exponential),
  Exp: call('safe_exp', exponential),
  Expm1: call('expm1', exponential),
  Floor: call('floor'),
  Log: call('safe_log', exponential),
  Log1p: call('log1p', exponential),
  Neg: ([x]) => `-${x}`,
  Relu: call('relu_', arithmetic),
  Round: call('round'),
  Rsqrt: call('safe_rsqrt', exponential),
  Sigmoid: call('sigmoid', exponential),
  SigmoidSlope: call('sigmoid_slope', exponential),
  Sign: call('sign_', arithmetic),
  Sin: call('safe_sin', trigonometry),
  Sinh: call('safe_sinh', exponential),
  Softplus: call('softplus', exponential),
  Sqrt: call('safe_sqrt', exponential),
  Tanh: call('safe_tanh', exponential),

  Add: ([a, b]) => `${a} + ${b}`,
  Atan2: call('safe_atan2', trigonometry),
  Div: call('divide', arithmetic),
  DivNoNan: call('divide_no_nan', arithmetic),
  FloorDiv: call('floor_div_', arithmetic),
  Maximum: call('maximum_'),
  Minimum: call('minimum_'),
  Mod: call('mod_', arithmetic),
  Mul: ([a, b]) => `${a} * ${b}`,
  Pow: call('pow_', exponential),
  Sub: ([a, b]) => `${a} - ${b}`,

  BitwiseAnd: ([a, b]) => `${a} & ${b}`,
  BitwiseOr: ([a, b]) => `${a} | ${b}`,
  BitwiseXor: ([a, b]) => `${a} ^ ${b}`,
  LeftShift: call('left_shift', arithmetic),
  RightShift: call('right_shift', arithmetic),

  Complex: ([a, b]) => `vec2f(${a}, ${b})`,
  Imag: ([z]) => `${z}.y`,

  Equal: call('equal_', arithmetic),
  IsInf: ([x]) => `i32(is_inf(${x}))`,
  IsNaN: ([x]) => `i32(is_nan(${x}))`,
  Less: call('less_', arithmetic),
  LessEqual: call('less_equal_', arithmetic),
  LogicalAnd: ([a, b]) => `${a} & ${b}`,
  LogicalNot: ([x]) => `1 - ${x}`,
  LogicalOr: ([a, b]) => `${a} | ${b}`,

  Cast: cast,
  Where: ([condition, a, b]) => `select(${b}, ${a}, ${condition} != 0)`,
};

/** The code of an op on arguments of which the last has the dtype `from`. A narrow result is not yet rounded. */
export function scalarCode(
  shader: Shader,
  op: ElementwiseOp,
  args: readonly string[],
  from: DType,
  to = from,
): string {
  const dtype = arithmeticOf(from);
  if (op === 'Cast' || op === 'Where' || !includeFunctionsOf(shader, dtype))
    return SCALAR_OPS[op as Supported](args, { shader, from: dtype, to });
  return `${op}_${dtype}(${args.join(', ')})`;
}

/** Roughly how many multiply-adds a function of each library file takes. */
const WORK_BY_FILE = new Map<string | undefined, number>([
  [arithmetic, 4],
  [exponential, 32],
  [trigonometry, 64],
]);

export const workOfOp = (op: ElementwiseOp): number =>
  WORK_BY_FILE.get(SCALAR_OPS[op as Supported].file) ?? 0.5;
