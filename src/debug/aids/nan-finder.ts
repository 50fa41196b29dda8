// An op may make a NaN on its way and then mask it, so one counts only if it leaves the op.

import { optionsOf } from '../../core/arguments.js';
import { checking } from '../../core/op.js';
import type { Tensor } from '../../index.js';
import { callSite, type CallSite } from '../call-site.js';
import { registerDevice } from '../custom/registry.js';
import { described, Inquiries, type Aid, type AidOptions } from './aid.js';

export interface NanReport extends CallSite {
  /** The op that gave it, or `a copy` if it came from another device. */
  readonly op: string;
  /** The place of the first NaN in the flattened result. */
  readonly index: number;
  /** All of this as a sentence. */
  readonly message: string;
}

export interface NanFinder extends Aid {
  /** Waits for the ops so far, and gives the first whose result held a NaN. */
  first(): Promise<NanReport | undefined>;
}

interface Watched {
  readonly tensor: Tensor;
  readonly order: number;
  readonly op: string;
  readonly made: CallSite;
  index?: number;
  wasUsed?: boolean;
  /** It was read, or used by another op. */
  hasLeft?: boolean;
  /** It was used up by a later primitive of its own op. */
  wasTemporary?: boolean;
}

/** Registers `custom:nan`, which looks for a NaN in every result. */
export function nanFinder(options?: AidOptions | null): NanFinder {
  const { name = 'custom:nan' } = checking('nanFinder', () => optionsOf(options, ['name']));
  const inquiries = new Inquiries();
  let earliest: Watched | undefined;
  let count = 0;

  // By the time that a read answers, the op has ended and freed its temporaries.
  const found = (value: Watched, index: number): void => {
    const counts = value.hasLeft || !value.wasTemporary;
    if (counts && value.order < (earliest?.order ?? Infinity)) earliest = Object.assign(value, { index });
  };
  const watch = (tensor: Tensor, op: string, made: CallSite): Watched => {
    const value: Watched = { tensor, order: count++, op, made };
    if (tensor.dtype !== 'float32' || tensor.size === 0 || earliest) return value;
    const isNan = tensor.isNaN().flatten().toInt();
    inquiries.ask(isNan.max().stack(isNan.argMax()), (at) => at[0] && found(value, at[1]));
    return value;
  };

  const device = registerDevice<Watched>(name, {
    copyIn: (x) => Object.assign(watch(x, 'a copy', callSite()), { hasLeft: true }),
    copyOut: (value) => Object.assign(value, { hasLeft: true }).tensor,
    release: (value) => (value.wasTemporary = value.wasUsed),
    execute({ op, inputs, run }) {
      const made = callSite();
      for (const input of inputs) {
        input.wasUsed = true;
        input.hasLeft ||= input.op !== op || input.made.site !== made.site;
      }
      return run(inputs.map(({ tensor }) => tensor)).map((tensor) => watch(tensor, op, made));
    },
  });

  async function first(): Promise<NanReport | undefined> {
    await inquiries.settled();
    if (!earliest) return undefined;
    const { tensor, op, made, index } = earliest;
    const message = `${op} gave the first NaN, in element ${index} of ${described([tensor])}, at ${made.site}`;
    return { ...made, op, index: index!, message };
  }
  return Object.assign(device, { first });
}
