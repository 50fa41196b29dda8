// Every metric, as JSON and as Prometheus text.

import { Histogram, type Distribution, type GaugeValue } from './kinds.js';
import { registry, type Metric, type MetricKind } from './metric.js';

export interface MetricJson {
  readonly name: string;
  readonly kind: MetricKind;
  readonly help: string;
  /** Of a histogram. */
  readonly limits?: readonly number[];
  /** A number that JSON cannot hold is the string `NaN`, `Infinity` or `-Infinity`. */
  readonly cells: readonly {
    readonly labels: Record<string, string>;
    readonly value: GaugeValue | Distribution;
  }[];
}

type Pairs = (readonly [string, string])[];

const cellsOf = (metric: Metric<unknown, string>): [Pairs, GaugeValue | Distribution][] =>
  metric
    .cells()
    .map(([values, value]) => [metric.labels.map((label, i) => [label, values[i]]), value as GaugeValue]);

/** Every metric as plain data, which `JSON.stringify` keeps whole. */
export function metricsAsJson(): MetricJson[] {
  return [...registry.values()].map((metric) => ({
    name: metric.name,
    kind: metric.kind,
    help: metric.help,
    ...(metric instanceof Histogram && { limits: metric.limits }),
    cells: cellsOf(metric).map(([labels, value]) => ({
      labels: Object.fromEntries(labels),
      value: typeof value === 'number' && !Number.isFinite(value) ? String(value) : value,
    })),
  }));
}

const escaped = (text: string, special: RegExp): string =>
  text.replace(special, (character) => (character === '\n' ? '\\n' : `\\${character}`));

const numeral = (value: number): string =>
  value === Infinity ? '+Inf' : String(value).replace('Infinity', 'Inf');

function sampleLine(name: string, labels: Pairs, value: number): string {
  const pairs = labels.map(([label, text]) => `${label}="${escaped(text, /[\\"\n]/g)}"`);
  return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${numeral(value)}`;
}

function histogramLines({ name, limits }: Histogram<string>, labels: Pairs, samples: Distribution): string[] {
  let below = 0;
  const buckets = [...limits, Infinity].map((limit, i) => {
    below += samples.counts[i];
    return sampleLine(
      `${name}_bucket`,
      [...labels, ['le', numeral(limit)]],
      below + (samples.atLimits[i] ?? 0),
    );
  });
  return [
    ...buckets,
    sampleLine(`${name}_sum`, labels, samples.sum),
    sampleLine(`${name}_count`, labels, samples.count),
  ];
}

/** Every metric in Prometheus's text format. A boolean is 0 or 1, and a string is 1 with the label `value`. */
export function metricsAsPrometheus(): string {
  const lines = [...registry.values()].flatMap((metric) => {
    const { name, kind, help } = metric;
    const samples = cellsOf(metric).flatMap(([labels, value]) => {
      if (typeof value === 'object') return histogramLines(metric as Histogram<string>, labels, value);
      if (typeof value === 'string') return sampleLine(name, [...labels, ['value', value]], 1);
      return sampleLine(name, labels, Number(value));
    });
    return [
      ...(help ? [`# HELP ${name} ${escaped(help, /[\\\n]/g)}`] : []),
      `# TYPE ${name} ${kind}`,
      ...samples,
    ];
  });
  return lines.map((line) => `${line}\n`).join('');
}
