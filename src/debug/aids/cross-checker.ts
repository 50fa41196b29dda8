// Each primitive gets the GPU's own inputs on the CPU too, so a difference shows at the kernel that makes it.

import { callSite, type CallSite } from '../../core/call-site.js';
import { checking } from '../../core/naming-errors.js';
import { stack, where, withDevice, type DType, type Tensor } from '../../index.js';
import { finiteOf, optionsOf } from '../../protocol/arguments.js';
import { isComplex, isFloat, isHalf } from '../../protocol/dtype.js';
import { traitsOf } from '../../protocol/primitives/index.js';
import { invalid } from '../../protocol/status.js';
import { registerDevice } from '../custom/registry.js';
import { described, Inquiries, type Aid, type AidOptions } from './aid.js';

export interface CrossCheckerOptions extends AidOptions {
  /**
   * How far a float may differ, as a share of the largest finite value in its result. The default is 1e-3. A float16 or
   * a bfloat16 may differ by one more step of its own. Whole numbers and bools must be equal.
   */
  readonly tolerance?: number;
}

export interface Mismatch extends CallSite {
  readonly op: string;
  readonly primitive: string;
  /** The place of the largest difference in the flattened result. */
  readonly index: number;
  /** The values there. Of a complex number it is the part that differs most. Past 2 ** 53, only `message` has every digit. */
  readonly webgpu: number;
  readonly cpu: number;
  /** All of this as a sentence. */
  readonly message: string;
}

export interface CrossChecker extends Aid {
  /** Waits for the ops so far, and gives the first hundred whose results differed. */
  mismatches(): Promise<Mismatch[]>;
}

const MOST_KEPT = 100;

/** A unique primitive, such as an upload, computes nothing. The CPU cannot run a user's WGSL. */
const canRepeat = (op: string): boolean => !traitsOf(op).isUnique && op !== 'Custom';

const onGpu = (x: Tensor): Tensor => x.to(x.dtype === 'float64' ? 'cpu' : 'webgpu');

/** Below this, a GPU may flush a float to zero. */
const SMALLEST_DIFFERENCE = 1e-36;

/** The distance between neighbouring halves, as a share of their size and among the subnormal ones. */
const STEPS: Partial<Record<DType, { relative: number; least: number }>> = {
  float16: { relative: 2 ** -10, least: 2 ** -24 },
  bfloat16: { relative: 2 ** -7, least: 0 },
};

/** The values as one row, with halves as float32, and each complex number as its two parts. */
function rowOf(x: Tensor): Tensor {
  return (isComplex(x.dtype) ? x.bitcast('float32') : isHalf(x.dtype) ? x.toFloat() : x).flatten();
}

/** Whether the two differ and where they differ most, and then both values there. */
function comparison(gpu: Tensor, cpu: Tensor, tolerance: number): [verdict: Tensor, values: Tensor] {
  const [a, b] = [rowOf(gpu), rowOf(cpu)];
  let excess = a.notEqual(b).toFloat();
  if (isFloat(a.dtype)) {
    const sizes = where(b.isFinite(), b.abs(), 0);
    let allowed = sizes.max().mul(tolerance).add(SMALLEST_DIFFERENCE);
    // Two float32 results that nearly agree can round to neighbouring halves.
    const step = STEPS[cpu.dtype];
    if (step) allowed = allowed.add(sizes.mul(step.relative).maximum(step.least));
    const distance = where(a.isFinite().logicalAnd(b.isFinite()), a.sub(b).abs(), Infinity);
    const agree = a.equal(b).logicalOr(a.isNaN().logicalAnd(b.isNaN()));
    excess = where(agree, 0, distance.sub(allowed));
  }
  const index = excess.argMax();
  return [stack([excess.max().greater(0).toInt(), index]), stack([a.gather(index), b.gather(index)])];
}

/** Registers `custom:check`, which computes on WebGPU and repeats each primitive on the CPU. */
export function crossChecker(options?: CrossCheckerOptions | null): CrossChecker {
  const { name = 'custom:check', tolerance = 1e-3 } = checking('crossChecker', () => {
    const checked = optionsOf(options, ['name', 'tolerance']);
    if (finiteOf('tolerance', checked.tolerance ?? 0) < 0) throw invalid('tolerance must not be negative');
    return checked;
  });
  const inquiries = new Inquiries();
  const found: Mismatch[] = [];

  const device = registerDevice<Tensor>(name, {
    copyIn: onGpu,
    copyOut: (x) => x,
    execute({ op, primitive, inputs, run }) {
      const results = withDevice('webgpu', () => run(inputs));
      // float64 is computed on the CPU alone, so there is nothing to compare. Results of other dtypes go back to the GPU.
      if (results.some(({ device }) => device !== 'webgpu')) return results.map(onGpu);
      if (!canRepeat(primitive) || found.length >= MOST_KEPT) return results;
      const made = callSite();
      const compare = (expected: Tensor, i: number): void => {
        if (expected.size === 0) return;
        const [verdict, values] = comparison(results[i].to('cpu'), expected, tolerance);
        let [differs, at] = [0, 0];
        inquiries.ask(verdict, (read) => ([differs, at] = [read[0], read[1]]));
        inquiries.ask<DType>(values, ({ 0: webgpu, 1: cpu }) => {
          if (!differs || found.length >= MOST_KEPT) return;
          const [index, part] = isComplex(expected.dtype)
            ? [Math.floor(at / 2), `the ${at % 2 ? 'imaginary' : 'real'} part of `]
            : [at, ''];
          const what = `${part}element ${index} of ${described([expected])} is ${webgpu} on WebGPU and ${cpu} on the CPU`;
          found.push({
            ...made,
            op,
            primitive,
            index,
            webgpu: Number(webgpu),
            cpu: Number(cpu),
            message: `${op}: ${what}, at ${made.site}`,
          });
        });
      };
      withDevice('cpu', () => run(inputs.map((x) => x.to('cpu'))).forEach(compare));
      return results;
    },
  });
  return Object.assign(device, { mismatches: () => inquiries.settled().then(() => [...found]) });
}
