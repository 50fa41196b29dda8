// Counters, gauges and histograms.

import { checking } from '../../core/naming-errors.js';
import { checkFunction, finiteOf, integerOf, listOf, optionsOf } from '../../protocol/arguments.js';
import { invalid, show } from '../../protocol/status.js';
import { Metric, type Labelled, type MetricOptions } from './metric.js';

/** A total that only grows. */
export class Counter<Label extends string = never> extends Metric<number, Label> {
  add(amount: number, ...[labels]: Labelled<Label>): void {
    this.update(labels, (total) => {
      if (finiteOf('the amount', amount) < 0)
        throw invalid(`a counter cannot go down by ${-amount}. Use a gauge`);
      return total + amount;
    });
  }

  /** @internal */
  protected override difference(now: number, before: number): number {
    return now - before;
  }
}

export function counter<const Label extends string = never>(
  name: string,
  options?: MetricOptions<Label> | null,
): Counter<Label> {
  return checking('counter', () => new Counter('counter', name, options, 0));
}

export type GaugeValue = number | boolean | string;

export interface GaugeOptions<Value, Label extends string = never> extends MetricOptions<Label> {
  /** Gives the value whenever it is read, for a gauge without labels. */
  readonly read?: () => Value;
}

/** A value that is set. */
export class Gauge<Value extends GaugeValue = number, Label extends string = never> extends Metric<
  Value,
  Label
> {
  /** @internal */
  constructor(name: string, options: GaugeOptions<Value, Label> | null | undefined) {
    const { read, ...rest } = optionsOf(options, ['help', 'labels', 'read']);
    if (read) checkFunction(read);
    if (read && rest.labels?.length) throw invalid('a gauge with labels cannot have read');
    super('gauge', name, rest, 0 as Value);
    if (read) this.refresh = () => this.#set(read());
  }

  set(value: Value, ...[labels]: Labelled<Label>): void {
    this.#set(value, labels);
  }

  #set(value: Value, labels?: object): void {
    this.update(labels, () => {
      if (typeof value === 'string' && this.labels.includes('value' as Label))
        throw invalid('a string is exported as the label "value", which this gauge has already');
      if (['number', 'boolean', 'string'].includes(typeof value)) return value;
      throw invalid(`a gauge holds a number, a boolean or a string, not ${show(value)}`);
    });
  }
}

export function gauge<Value extends GaugeValue = GaugeValue, const Label extends string = never>(
  name: string,
  options?: GaugeOptions<Value, Label> | null,
): Gauge<Value, Label> {
  return checking('gauge', () => new Gauge(name, options));
}

export interface HistogramOptions<Label extends string = never> extends MetricOptions<Label> {
  /** The upper limits of the buckets, rising. One more bucket takes the rest. */
  readonly limits: readonly number[];
}

export interface Distribution {
  readonly count: number;
  readonly sum: number;
  /** For each bucket. As in TensorFlow, a sample that equals a limit lies in the bucket above it. */
  readonly counts: readonly number[];
  /** How many samples equal each limit. Prometheus counts those in the bucket below. */
  readonly atLimits: readonly number[];
}

const MOST_LIMITS = 1000;

const frozen = ({ count, sum, counts, atLimits }: Distribution): Distribution =>
  Object.freeze({ count, sum, counts: Object.freeze(counts), atLimits: Object.freeze(atLimits) });

/** Counts samples by their size. */
export class Histogram<Label extends string = never> extends Metric<Distribution, Label> {
  readonly limits: readonly number[];

  /** @internal */
  constructor(name: string, options: HistogramOptions<Label>) {
    const { limits: given, ...rest } = optionsOf(options, ['help', 'labels', 'limits']);
    const limits = listOf('limits', given!).map((limit) => finiteOf('a limit', limit));
    if (limits.length > MOST_LIMITS)
      throw invalid(`${limits.length} limits are past the most, ${MOST_LIMITS}`);
    if (limits.some((limit, i) => limit <= limits[i - 1]))
      throw invalid(`the limits must rise, but are ${show(limits)}`);
    const zeros = limits.map(() => 0);
    super('histogram', name, rest, frozen({ count: 0, sum: 0, counts: [...zeros, 0], atLimits: zeros }));
    this.limits = Object.freeze(limits);
  }

  observe(sample: number, ...[labels]: Labelled<Label>): void {
    this.update(labels, ({ count, sum, counts, atLimits }) => {
      // One such sample would spoil the sum for good.
      finiteOf('a sample', sample);
      const below = this.limits.findLastIndex((limit) => limit <= sample);
      return frozen({
        count: count + 1,
        sum: sum + sample,
        counts: counts.with(below + 1, counts[below + 1] + 1),
        atLimits: sample === this.limits[below] ? atLimits.with(below, atLimits[below] + 1) : atLimits,
      });
    });
  }

  /** @internal */
  protected override difference(now: Distribution, before: Distribution): Distribution {
    return {
      count: now.count - before.count,
      sum: now.sum - before.sum,
      counts: now.counts.map((count, i) => count - before.counts[i]),
      atLimits: now.atLimits.map((count, i) => count - before.atLimits[i]),
    };
  }
}

export function histogram<const Label extends string = never>(
  name: string,
  options: HistogramOptions<Label>,
): Histogram<Label> {
  return checking('histogram', () => new Histogram(name, options));
}

/** `count` limits for a histogram, from `first` up, each `growth` times the one before. */
export function exponentialLimits(first: number, growth: number, count: number): number[] {
  return checking('exponentialLimits', () => {
    if (finiteOf('first', first) <= 0 || finiteOf('growth', growth) <= 1)
      throw invalid(`first must be above 0 and growth above 1, but they are ${first} and ${growth}`);
    if (integerOf('count', count, 1) > MOST_LIMITS)
      throw invalid(`${count} limits are past the most, ${MOST_LIMITS}`);
    return Array.from({ length: count }, (_, i) => first * growth ** i);
  });
}
