// Limited-memory BFGS. All vectors stay on the device, and the page reads a few numbers for each loss.

import { checking, checkingAsync } from '../core/naming-errors.js';
import type { Nested } from '../core/nested.js';
import { widened } from '../core/operands.js';
import { read } from '../core/read.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { outsideTraces } from '../core/tracing.js';
import { assignAll, type Variable } from '../core/variable.js';
import { concat, stack } from '../ops/joining.js';
import { checkFunction, checkSignal, finiteOf, integerOf, optionsOf } from '../protocol/arguments.js';
import { isFloat } from '../protocol/dtype.js';
import { GradwireError, invalid } from '../protocol/status.js';
import { namedVariables } from './gradients.js';
import { searchLine, type Probe } from './line-search.js';
import { lossAndGradients } from './loss-gradients.js';

export interface LbfgsOptions {
  /** The default is 1,000. */
  readonly maxIterations?: number;
  /** How many steps it remembers, at two vectors each. The default is 10. */
  readonly history?: number;
  /** It stops once no gradient is larger, or once no step lowers the loss. The default is 1e-7. */
  readonly tolerance?: number;
  /** Is called after each iteration, and is waited for. */
  readonly onProgress?: (progress: { iteration: number; loss: number }) => unknown;
  /** An abort rejects with `CANCELLED`, and leaves the variables at the last iteration. */
  readonly signal?: AbortSignal;
}

/** The variables at some values, as one vector. */
interface Point extends Probe {
  readonly values: Tensor;
  readonly gradient: Tensor;
  readonly lossTensor: Tensor;
  readonly largestGradient: number;
}

/** A step, the change that it made to the gradient, and 1 over their product. */
type Memory = [step: Tensor, change: Tensor, weight: Tensor];

const dot = (a: Tensor, b: Tensor): Tensor => a.mul(b).sum();

/** The two-loop recursion. */
function directionFrom(gradient: Tensor, memories: readonly Memory[]): Tensor {
  let direction = gradient.neg();
  const shares = memories.toReversed().map(([step, change, weight]) => {
    const share = dot(step, direction).mul(weight);
    direction = direction.sub(change.mul(share));
    return share;
  });
  const [, latest, latestWeight] = memories.at(-1) ?? [];
  if (latest) direction = direction.div(dot(latest, latest).mul(latestWeight!));
  for (const [step, change, weight] of memories)
    direction = direction.add(step.mul(shares.pop()!.sub(dot(change, direction).mul(weight))));
  return direction;
}

class Problem {
  /** The points that have not been dropped. */
  readonly points = new Set<Point>();
  readonly #trainable: Variable[];

  constructor(
    readonly fn: () => Tensor,
    readonly names: ReadonlyMap<Variable, string>,
    readonly signal: AbortSignal | undefined,
  ) {
    this.#trainable = [...names.keys()].filter(({ trainable }) => trainable);
    if (this.#trainable.length === 0) throw invalid('no variable is trainable');
    const odd = this.#trainable.find(({ dtype }) => !isFloat(dtype));
    if (odd) throw invalid(`${names.get(odd)} is ${odd.dtype}, and only real floats are taken`);
  }

  assign(values: Tensor): void {
    tidy(() => {
      const parts = values.split(this.#trainable.map(({ size }) => size));
      assignAll(
        this.#trainable.map((variable, i) => [
          variable,
          parts[i].reshape(variable.shape).cast(variable.dtype),
        ]),
      );
    });
  }

  /** At the variables' present values. */
  async measure(step: number, direction?: Tensor): Promise<Point> {
    const joined = (parts: readonly Tensor[]): Tensor => concat(parts.map((part) => widened(part).flatten()));
    const [lossTensor, values, gradient] = tidy(() => {
      const [loss, ...gradients] = lossAndGradients(this.fn, this.names, this.#trainable);
      if (!gradients.some(Boolean))
        throw new GradwireError(
          'FAILED_PRECONDITION',
          'the loss depends on none of the variables. Compute it inside the function',
        );
      return [
        loss!.identity(),
        joined(this.#trainable).identity(),
        joined(gradients.map((each, i) => each ?? this.#trainable[i].zerosLike())),
      ];
    });
    const point = { step, lossTensor, values, gradient, loss: NaN, slope: NaN, largestGradient: NaN };
    this.points.add(point);
    try {
      const figures = (): Tensor =>
        stack([lossTensor.sum(), dot(gradient, direction ?? gradient), gradient.abs().max()]);
      const [loss, slope, largestGradient] = await read(figures, { signal: this.signal });
      if (Number.isFinite(loss + largestGradient)) Object.assign(point, { loss, slope, largestGradient });
    } catch (error) {
      // A step that goes too far may fail a check, such as that of a Cholesky factor.
      if (!direction || (error as GradwireError).code !== 'INVALID_ARGUMENT') throw error;
    }
    return point;
  }

  readonly drop = (point: Point): void => {
    this.points.delete(point);
    dispose(point);
  };

  /** The best point along a direction, or nothing if none is lower. */
  async search(from: Point, direction: Tensor, isScaled: boolean): Promise<Point | undefined> {
    const [slope, length] = await read(() => stack([dot(from.gradient, direction), direction.norm()]), {
      signal: this.signal,
    });
    if (!(slope < 0)) return undefined;
    const probe = (step: number): Promise<Point> => {
      tidy(() => this.assign(from.values.add(direction.mul(step))));
      return this.measure(step, direction);
    };
    const start = { ...from, step: 0, slope };
    const best = await searchLine(start, isScaled ? 1 : 1 / length, probe, this.drop);
    // A loss that rounds to the same still helps if its gradient is smaller.
    if (best.loss < from.loss || best.largestGradient < from.largestGradient) return best;
    if (best !== start) this.drop(best);
    return undefined;
  }
}

export class Lbfgs {
  readonly #options: LbfgsOptions;

  /** @internal */
  constructor(options?: LbfgsOptions | null) {
    this.#options = optionsOf(options, ['maxIterations', 'history', 'tolerance', 'onProgress', 'signal']);
    const { maxIterations = 0, history = 1, tolerance = 0, onProgress, signal } = this.#options;
    integerOf('maxIterations', maxIterations, 0);
    integerOf('history', history, 1);
    finiteOf('the tolerance', tolerance);
    if (onProgress) checkFunction(onProgress);
    if (signal) checkSignal(signal);
  }

  /** Moves the variables to a minimum of the loss that `fn` returns, and gives that loss. `fn` must give the same loss for the same values. */
  minimize(fn: () => Tensor, variables: Nested<Variable>): Promise<Tensor> {
    return outsideTraces('minimize', () =>
      checkingAsync('lbfgs', async () => {
        checkFunction(fn);
        const problem = new Problem(fn, new Map(namedVariables(variables)), this.#options.signal);
        try {
          return await this.#descend(problem);
        } finally {
          problem.points.forEach(problem.drop);
        }
      }),
    );
  }

  async #descend(problem: Problem): Promise<Tensor> {
    const { maxIterations = 1000, history = 10, tolerance = 1e-7, onProgress } = this.#options;
    const memories: Memory[] = [];
    let point = await problem.measure(0);
    if (Number.isNaN(point.loss)) throw invalid('the loss or its gradient is not finite at the start');
    try {
      for (let iteration = 0; iteration < maxIterations && point.largestGradient > tolerance;) {
        const from = point;
        const direction = tidy(() => directionFrom(from.gradient, memories));
        const next = await problem
          .search(from, direction, memories.length > 0)
          .finally(() => direction.dispose());
        if (!next && memories.length === 0) break;
        // Where what it remembers leads nowhere, it starts again from the gradient.
        dispose(memories.splice(0, next ? Number(memories.length === history) : history));
        if (!next) continue;
        memories.push(
          tidy(() => {
            const [step, change] = [next.values.sub(from.values), next.gradient.sub(from.gradient)];
            return [step, change, dot(step, change).reciprocal()];
          }),
        );
        problem.drop(from);
        point = next;
        problem.assign(point.values);
        iteration++;
        await onProgress?.({ iteration, loss: point.loss });
      }
      return point.lossTensor.identity();
    } finally {
      problem.assign(point.values);
      dispose(memories);
    }
  }
}

/** L-BFGS with a line search, for a smooth loss over all of the data. */
export const lbfgs = (options?: LbfgsOptions | null): Lbfgs => checking('lbfgs', () => new Lbfgs(options));
