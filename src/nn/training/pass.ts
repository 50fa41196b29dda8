// One pass over the data: a jitted step for each batch, with a few in flight, and the means of their scores.

import { callSite } from '../../core/call-site.js';
import { withContext } from '../../core/dispatch.js';
import { checking } from '../../core/naming-errors.js';
import { mapLeaves } from '../../core/nested.js';
import { asFloat, widened } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import { tidy } from '../../core/tidy.js';
import { tracing } from '../../core/tracing.js';
import type { Variable } from '../../core/variable.js';
import { withCount } from '../../ops/counting.js';
import { stack } from '../../ops/joining.js';
import { checkFunction } from '../../protocol/arguments.js';
import { invalid, show } from '../../protocol/status.js';
import { jit, type Jitted } from '../../trace/jit.js';
import type { Capture, Trace } from '../../trace/trace.js';
import type { CallOptions } from '../module.js';
import type { Control } from './control.js';
import type { Batch, Tensors } from './data.js';

/** A `Module`, or anything with these two of its methods. */
export interface Trainable<Input = never, Output = Tensor> {
  call(x: Input, options: CallOptions): Output;
  parameters(): Readonly<Record<string, Variable>>;
  /** @internal Set by a model whose frozen weights are too large for `fit` to copy unasked. */
  readonly checkpointEvery?: false;
}

/** A loss or a metric. If it gives more than one value, their mean counts. */
export type Objective<Output = Tensor, Targets = Tensor> = (targets: Targets, outputs: Output) => Tensor;

/** The loss and each metric, as means over all that they counted. */
export type Scores<Metric extends string = never> = Record<'loss' | Metric, number>;

export type Objectives = ReadonlyMap<string, Objective<unknown, unknown>>;

export function objectivesOf(loss: unknown, metrics: object = {}): Objectives {
  if (typeof metrics !== 'object' || Array.isArray(metrics) || 'loss' in metrics)
    throw invalid('metrics must be an object of functions by name, and "loss" is taken');
  const objectives = new Map([['loss', loss], ...Object.entries(metrics)]);
  for (const [name, objective] of objectives) checking(name, () => checkFunction(objective));
  return objectives as Objectives;
}

export function checkTrainable(model: unknown): void {
  const { call, parameters } = Object(model) as Partial<Trainable>;
  if (typeof call !== 'function' || typeof parameters !== 'function')
    throw invalid(`the model must be a module, or have call and parameters, but is ${show(model)}`);
}

/** An objective's mean over a batch, and how many values that is over, if the objective says. */
export interface Score {
  readonly mean: Tensor;
  readonly count: number | Tensor | undefined;
}

export function scoreOf(
  [name, objective]: readonly [string, Objective<unknown, unknown>],
  y: unknown,
  outputs: unknown,
): Score {
  const [score, count] = withCount(() => objective(y, outputs));
  if (!(score instanceof Tensor)) throw invalid(`${name} must give a tensor, not ${show(score)}`);
  // The counts are read in one vector with the means, and a half would round them.
  const values = widened(asFloat(score));
  if (score.rank > 0) return { mean: values.mean(), count: score.size };
  return { mean: values, count };
}

interface Scored {
  /** The mean of each objective, and then the counts that only the device knows. */
  readonly values: Tensor;
  /** For each objective, its count, `'read'` if that is among the values, or nothing if it is that of the examples. */
  readonly counts: readonly (number | 'read' | undefined)[];
}

export interface Step extends Jitted<[tensors: Tensors, rows: Tensor | undefined], Scored> {
  /** The variables and the tensors that its traces have closed over. */
  readonly captures: ReadonlySet<Capture>;
}

/** `score` gives one for each objective. They come back as one vector, so a step is one message. */
export function stepOf(name: string, score: (batch: Tensors) => Score[]): Step {
  const captures = new Set<Capture>();
  // The step is traced later, when the user's line is no longer on the stack.
  const caller = callSite();
  const step = (tensors: Tensors, rows: Tensor | undefined): Scored => {
    const batch = rows ? (mapLeaves(tensors, (all) => (all as Tensor).gather(rows)) as Tensors) : tensors;
    const scores = score(batch);
    const onDevice = scores.flatMap(({ count }) => (count instanceof Tensor ? count : []));
    const values = stack([...scores.map(({ mean }) => mean), ...onDevice]);
    for (const capture of (tracing.current as Trace).captures.keys()) captures.add(capture);
    return { values, counts: scores.map(({ count }) => (count instanceof Tensor ? 'read' : count)) };
  };
  const placed = (...args: Parameters<typeof step>): Scored =>
    withContext('caller', caller, () => step(...args));
  return Object.assign(jit(placed, { name }), { captures });
}

/** Enough to keep the device busy while the page reads, and few enough that a pause is prompt. */
const STEPS_IN_FLIGHT = 3;

/** Waking to queue each quick step costs the page several times as much as queueing a few at once. */
const BURST = { milliseconds: 30, steps: 10 };

/** How far a pass has come. */
export interface Tally {
  readonly steps: number;
  /** For each objective: how many values it has counted, and their sum. */
  readonly counts: readonly number[];
  readonly totals: readonly number[];
}

interface Flight {
  readonly size: number;
  readonly counts: Scored['counts'];
  readonly values: Promise<ArrayLike<number>>;
}

async function tallied(before: Tally, flights: readonly Flight[]): Promise<Tally> {
  const [counts, totals] = [[...before.counts], [...before.totals]];
  for (const flight of flights) {
    const read = await flight.values;
    let next = counts.length;
    flight.counts.forEach((given = flight.size, i) => {
      const count = given === 'read' ? read[next++] : given;
      counts[i] += count;
      if (count !== 0) totals[i] += count * read[i];
    });
  }
  return { steps: before.steps + flights.length, counts, totals };
}

export interface Pass {
  readonly batches: AsyncIterable<Batch> | Iterable<Batch>;
  readonly step: Step;
  readonly objectives: Objectives;
  readonly control: Control;
  /** Is given each step's scores in turn, or its failure. */
  readonly watch?: (scores: Promise<Scores>) => Promise<unknown>;
  /** Whether quick steps may be queued in bursts, since nothing reacts to a single one. */
  readonly mayBurst?: boolean;
  /** What an earlier try had done. It passes over those batches, and then calls `onReached`. */
  readonly from?: Tally & { onReached(): void };
  /** Is called when a step has been queued, with a function that gives the tally up to that step. */
  readonly afterStep?: (tally: () => Promise<Tally>) => Promise<void> | undefined;
}

export async function runPass(pass: Pass): Promise<Scores> {
  const { batches, step, objectives, control, watch, mayBurst, from, afterStep } = pass;
  const names = [...objectives.keys()];
  const named = (values: ArrayLike<number>): Scores =>
    Object.fromEntries(names.map((name, i) => [name, values[i]])) as Scores;
  const inFlight: Flight[] = [];
  let tally: Tally = from ?? { steps: 0, counts: names.map(() => 0), totals: names.map(() => 0) };

  const settleDownTo = async (count: number): Promise<void> => {
    while (inFlight.length > count) {
      const flight = inFlight.shift()!;
      await control.unlessAborted(watch ? watch(flight.values.then(named)) : flight.values);
      tally = await tallied(tally, [flight]);
    }
  };

  const iterator =
    Symbol.asyncIterator in batches ? batches[Symbol.asyncIterator]() : batches[Symbol.iterator]();
  try {
    for (let skipped = 0; skipped < tally.steps; skipped++) await control.unlessAborted(iterator.next());
    from?.onReached();
    for (let [queued, start] = [0, performance.now()]; ; queued++) {
      const next = await control.unlessAborted(iterator.next());
      if (next.done) break;
      const pace = (queued - inFlight.length) / (performance.now() - start);
      const burst = mayBurst ? Math.min(Math.floor(pace * BURST.milliseconds) || 0, BURST.steps) : 0;
      if (inFlight.length >= STEPS_IN_FLIGHT + burst) await settleDownTo(STEPS_IN_FLIGHT - 1);
      if (control.isPaused) await settleDownTo(0).then(() => control.whilePaused());
      control.checkNotAborted();
      const { values: scores, counts } = tidy(() => {
        const { tensors, rows } = next.value.take();
        return control.cancellably(() => step(tensors, rows));
      });
      const values = scores.data();
      scores.dispose();
      // It is awaited in its turn.
      values.catch(() => {});
      inFlight.push({ size: next.value.size, counts, values });
      const waiting = afterStep?.(() => tallied(tally, [...inFlight]));
      if (waiting) await control.unlessAborted(waiting);
    }
    await settleDownTo(0);
    return named(tally.totals.map((total, i) => total / (tally.counts[i] || 1)));
  } finally {
    // An iterator that is stuck must not hold up an abort.
    Promise.resolve(iterator.return?.()).catch(() => {});
    await Promise.allSettled(inFlight.map(({ values }) => values));
  }
}
