// The WGSL of each elementwise primitive. A bool is an i32 of 0 or 1.

import arithmetic from '../../../../shaders/arithmetic.wgsl';
import exponential from '../../../../shaders/exponential.wgsl';
import trigonometry from '../../../../shaders/trigonometry.wgsl';
import { isBool, isFloat, type DType } from '../../../protocol/dtype.js';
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
  /** The dtypes of the first argument and of the result. */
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

const cast: ScalarOp = ([x], context) => {
  if (isFloat(context.to)) return `f32(${x})`;
  if (!isFloat(context.from)) return isBool(context.to) ? `i32(${x} != 0)` : x;
  return isBool(context.to)
    ? `i32(!${call('is_zero', arithmetic)([x], context)})`
    : call('float_to_int', arithmetic)([x], context);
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

export const scalarOp = (op: ElementwiseOp): ScalarOp => SCALAR_OPS[op as Supported];

/** Roughly how many multiply-adds a function of each library file takes. */
const WORK_BY_FILE = new Map<string | undefined, number>([
  [arithmetic, 4],
  [exponential, 32],
  [trigonometry, 64],
]);

export const workOfOp = (op: ElementwiseOp): number => WORK_BY_FILE.get(scalarOp(op).file) ?? 0.5;
