// Each primitive gets the GPU's own inputs on the CPU too, so a difference shows at the kernel that makes it.

import { callSite, type CallSite } from '../../core/call-site.js';
import { checking } from '../../core/naming-errors.js';
import { stack, where, withDevice, type Tensor } from '../../index.js';
import { finiteOf, optionsOf } from '../../protocol/arguments.js';
import { isFloat } from '../../protocol/dtype.js';
import { traitsOf } from '../../protocol/primitives/index.js';
import { invalid } from '../../protocol/status.js';
import { registerDevice } from '../custom/registry.js';
import { described, Inquiries, type Aid, type AidOptions } from './aid.js';

export interface CrossCheckerOptions extends AidOptions {
  /** How far a float may differ, as a share of the largest finite value in its result. The default is 1e-3. */
  readonly tolerance?: number;
}

export interface Mismatch extends CallSite {
  readonly op: string;
  readonly primitive: string;
  /** The place of the largest difference in the flattened result, and the values there. */
  readonly index: number;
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

/** Below this, a GPU may flush a float to zero. */
const SMALLEST_DIFFERENCE = 1e-36;

/** Whether the two differ and where they differ most, and then both values there. */
function comparison(gpu: Tensor, cpu: Tensor, tolerance: number): [verdict: Tensor, values: Tensor] {
  const [a, b] = [gpu.flatten(), cpu.flatten()];
  let excess = a.notEqual(b).toFloat();
  if (isFloat(a.dtype)) {
    const allowed = where(b.isFinite(), b.abs(), 0).max().mul(tolerance).add(SMALLEST_DIFFERENCE);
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
    copyIn: (x) => x.to('webgpu'),
    copyOut: (x) => x,
    execute({ op, primitive, inputs, run }) {
      const results = withDevice('webgpu', () => run(inputs));
      if (!canRepeat(primitive) || found.length >= MOST_KEPT) return results;
      const made = callSite();
      const compare = (expected: Tensor, i: number): void => {
        if (expected.size === 0) return;
        const [verdict, values] = comparison(results[i].to('cpu'), expected, tolerance);
        let [differs, index] = [0, 0];
        inquiries.ask(verdict, (read) => ([differs, index] = [read[0], read[1]]));
        inquiries.ask(values, ({ 0: webgpu, 1: cpu }) => {
          if (!differs || found.length >= MOST_KEPT) return;
          const what = `element ${index} of ${described([expected])} is ${webgpu} on WebGPU and ${cpu} on the CPU`;
          found.push({
            ...made,
            op,
            primitive,
            index,
            webgpu,
            cpu,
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
