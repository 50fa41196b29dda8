// An op may make a NaN on its way and then mask it, so one counts only if it leaves the op.

import { callSite, type CallSite } from '../../core/call-site.js';
import { context } from '../../core/dispatch.js';
import { DISPOSE } from '../../core/disposal.js';
import { checking } from '../../core/naming-errors.js';
import { describeOrigin } from '../../core/origin.js';
import { stack, type Tensor } from '../../index.js';
import { optionsOf } from '../../protocol/arguments.js';
import { isInexact } from '../../protocol/dtype.js';
import { trackCallSitesOn } from '../call-sites.js';
import { registerDevice } from '../custom/registry.js';
import { described, Inquiries, type Aid, type AidOptions } from './aid.js';

export interface NanFinderOptions extends AidOptions {
  /** Also stops at the first Infinity. */
  readonly infinity?: boolean;
}

export interface NanReport extends CallSite {
  /** The dotted path of the module that ran the op, if one did inside another. */
  readonly layer: string | undefined;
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

type Place = Pick<NanReport, 'site' | 'stack' | 'layer'>;

/** In a backward pass or a jitted function, that is where the op stood in the user's code. */
function placeNow(): Place {
  const { site, stack, layer } = { ...(context.origin?.site ? {} : callSite()), ...context.origin };
  return { site: site!, stack: stack!, layer: layer || undefined };
}

interface Watched {
  readonly tensor: Tensor;
  readonly order: number;
  readonly op: string;
  readonly made: Place;
  index?: number;
  isNan?: boolean;
  wasUsed?: boolean;
  /** It was read, or used by another op. */
  hasLeft?: boolean;
  /** It was used up by a later primitive of its own op. */
  wasTemporary?: boolean;
}

/** Registers `custom:nan`, which looks for a NaN in every result. */
export function nanFinder(options?: NanFinderOptions | null): NanFinder {
  const { name = 'custom:nan', infinity } = checking('nanFinder', () =>
    optionsOf(options, ['name', 'infinity']),
  );
  const inquiries = new Inquiries();
  let earliest: Watched | undefined;
  let count = 0;

  // By the time that a read answers, the op has ended and freed its temporaries.
  const found = (value: Watched, index: number, isNan: boolean): void => {
    const counts = value.hasLeft || !value.wasTemporary;
    if (counts && value.order < (earliest?.order ?? Infinity))
      earliest = Object.assign(value, { index, isNan });
  };
  const watch = (tensor: Tensor, op: string, made: Place): Watched => {
    const value: Watched = { tensor, order: count++, op, made };
    if (!isInexact(tensor.dtype) || tensor.size === 0 || earliest) return value;
    const flat = tensor.flatten();
    const isBad = (infinity ? flat.isFinite().logicalNot() : flat.isNaN()).toInt();
    const index = isBad.argMax();
    const finding = stack([isBad.max(), index, flat.gather(index).isNaN().toInt()]);
    inquiries.ask(finding, (at) => at[0] && found(value, at[1], at[2] === 1));
    return value;
  };

  const device = registerDevice<Watched>(name, {
    copyIn: (x) => Object.assign(watch(x, 'a copy', placeNow()), { hasLeft: true }),
    copyOut: (value) => Object.assign(value, { hasLeft: true }).tensor,
    release: (value) => (value.wasTemporary = value.wasUsed),
    execute({ op, inputs, run }) {
      const made = placeNow();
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
    const { tensor, op, made, index, isNan } = earliest;
    const message = `${op} gave the first ${isNan ? 'NaN' : 'Infinity'}, in element ${index} of ${described([tensor])}, ${describeOrigin(made)}`;
    return { ...made, op, index: index!, message };
  }
  const tracker = trackCallSitesOn(device.name);
  const dispose = (): void => [tracker, device].forEach((each) => each.dispose());
  return { ...device, first, dispose, [DISPOSE]: dispose };
}
