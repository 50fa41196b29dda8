// Learns an op's results by running it on tensors that have no bytes, with stand-ins for the unknown sizes.

import type { Connection } from '../../core/connection.js';
import { Device } from '../../core/device.js';
import { tensorsOf } from '../../core/dispatch.js';
import { labelled } from '../../core/op.js';
import { onDevice } from '../../core/placement.js';
import type { Tensor } from '../../core/tensor.js';
import type { Spec } from '../../protocol/shape.js';
import { messageOf } from '../../protocol/status.js';
import { passesOf } from '../../trace/optimizers.js';
import { Trace } from '../../trace/trace.js';
import { either, knownSizes, UNKNOWN, type PartialShape, type PartialSpec } from '../partial-shape.js';

export type Apply = (inputs: readonly Tensor[]) => readonly Tensor[];

/** A trace sends nothing to its device, so this one needs no engine. */
const NOWHERE = new Device({} as Connection, 'auto', new Promise(() => {}));
const THROWAWAY = { name: 'shape inference', mayCreateVariables: false, passes: passesOf() };

const RANKS = [2, 4, 1, 3, 5, 0];
/** The last is wider than most windows, and divides into most blocks. */
const SIZES = [1, 2, 60];

/** What `apply` gives for such inputs. It throws what the op would. */
export function probe(apply: Apply, inputs: readonly Spec[]): Spec[] {
  const trace = new Trace(THROWAWAY);
  const work = (): Spec[] => {
    const tensors = tensorsOf(inputs.map(({ dtype, shape }) => trace.parameter({ dtype, shape }, NOWHERE)));
    return labelled(THROWAWAY.name, () => apply(tensors)).map(({ dtype, shape }) => ({ dtype, shape }));
  };
  return onDevice(NOWHERE, () => trace.run(work))[0];
}

interface Fit {
  /** What stood in for every unknown size. */
  readonly size: number;
  readonly results: readonly Spec[];
}

export class StandIns {
  readonly #apply: Apply;
  readonly #inputs: readonly PartialSpec[];
  readonly #stride: number;

  /** `stride` is the most that a size can grow without the op's results growing. */
  constructor(apply: Apply, inputs: readonly PartialSpec[], stride: number) {
    this.#apply = apply;
    this.#inputs = inputs;
    this.#stride = stride;
  }

  /**
   * The results for some stand-ins that the op takes. An error shows the bad value, so one that is the same for all
   * stand-ins is not about them, and is thrown. Unless it `isThorough`, it gives up once the errors differ.
   */
  find(isThorough = false): Fit | undefined {
    const ranks = this.#inputs.every(({ shape }) => shape) ? [0] : RANKS;
    const sizes = new Set(
      [...SIZES, ...this.#inputs.flatMap(({ shape }) => knownSizes(shape ?? []))].filter(Boolean),
    );
    const errors = new Map<string, unknown>();
    for (const size of sizes) {
      for (const rank of ranks) {
        try {
          return { size, results: this.#run(() => size, rank) };
        } catch (error) {
          if (errors.set(messageOf(error), error).size > 1 && !isThorough) return undefined;
        }
      }
    }
    if (errors.size === 1) throw [...errors.values()][0];
    return undefined;
  }

  /**
   * The shapes of the results, where the ranks of the inputs are known. A size is known if it stays the same while each
   * unknown size grows, alone or together with the others. That holds for ops that do not clamp their sizes.
   */
  shapes(): PartialShape[] | undefined {
    const fit = this.#inputs.every(({ shape }) => shape) ? this.find(true) : undefined;
    if (!fit) return undefined;
    const count = this.#inputs.flatMap(({ shape }) => shape!.filter((size) => size === UNKNOWN)).length;
    let shapes: PartialShape[] = fit.results.map(({ shape }) => shape);
    const grow = (grows: (unknown: number) => boolean): boolean => {
      try {
        const results = this.#run((unknown) => fit.size * (grows(unknown) ? this.#stride + 1 : 1));
        shapes = shapes.map((shape, i) => either(shape, results[i].shape));
        return true;
      } catch {
        return false;
      }
    };
    const alone = Array.from({ length: count }, (_, i) => grow((unknown) => unknown === i));
    const haveAllGrown = !alone.includes(false) || grow((unknown) => !alone[unknown]) || grow(() => true);
    return haveAllGrown ? shapes : shapes.map(rankOnly);
  }

  #run(sizeOf: (unknown: number) => number, rank = 0): Spec[] {
    let next = 0;
    const specs = this.#inputs.map(({ dtype, shape }) => ({
      dtype,
      shape: (shape ?? new Array<number>(rank).fill(UNKNOWN)).map((size) =>
        size === UNKNOWN ? sizeOf(next++) : size,
      ),
    }));
    return probe(this.#apply, specs);
  }
}

export const rankOnly = (shape: PartialShape): PartialShape => shape && shape.map(() => UNKNOWN);
