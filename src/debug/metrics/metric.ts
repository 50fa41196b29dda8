// What the kinds of metric share: a name that is taken once, and a cell for each tuple of labels.

import { DISPOSE } from '../../core/disposal.js';
import { checking } from '../../core/naming-errors.js';
import { listOf, optionsOf } from '../../protocol/arguments.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';

export interface MetricOptions<Label extends string = never> {
  /** What it measures. */
  readonly help?: string;
  readonly labels?: readonly Label[];
}

/** A value for each of a metric's labels. A metric without labels takes none. */
export type Labelled<Label extends string> = [Label] extends [never]
  ? []
  : [labels: Readonly<Record<Label, string | number | boolean>>];

/** Counts from the moment that it was made. A gauge reads as it is. */
export interface MetricReader<Value, Label extends string = never> {
  value(...labels: Labelled<Label>): Value;
  /** The change since the last `delta` with these labels. */
  delta(...labels: Labelled<Label>): Value;
}

export type MetricKind = 'counter' | 'gauge' | 'histogram';

/** A label that takes a new value each time, such as an id, would fill the memory of a page that lives for days. */
const MOST_CELLS = 10_000;

const NAME = /^[a-z_:][\w:]*$/i;
const LABEL = /^(?!__)[a-z_]\w*$/i;

export const registry = new Map<string, Metric<unknown, string>>();

const seriesOf = (name: string, kind: MetricKind): string[] =>
  kind === 'histogram' ? [name, `${name}_bucket`, `${name}_sum`, `${name}_count`] : [name];

function checkName(name: string, kind: MetricKind): void {
  if (typeof name !== 'string' || !NAME.test(name))
    throw invalid(`a name has letters, digits, _ and :, and starts with no digit, unlike ${show(name)}`);
  for (const other of registry.values()) {
    if (seriesOf(other.name, other.kind).some((series) => seriesOf(name, kind).includes(series)))
      throw new GradwireError(
        'ALREADY_EXISTS',
        `the name ${show(name)} is taken by the ${other.kind} ${other.name}`,
      );
  }
}

function labelNamesOf<Label extends string>(given: readonly Label[], kind: MetricKind): Label[] {
  const labels = listOf('labels', given);
  labels.forEach((label, i) => {
    if (typeof label !== 'string' || !LABEL.test(label) || (label === 'le' && kind === 'histogram'))
      throw invalid(`${show(label)} cannot name a label`);
    if (labels.indexOf(label) < i) throw invalid(`the label ${show(label)} is there twice`);
  });
  return labels;
}

/** A named figure, with a value for each tuple of labels. */
export abstract class Metric<Value, Label extends string = never> {
  readonly help: string;
  readonly labels: readonly Label[];
  /** Values are replaced and never changed, so a reader can keep them. */
  readonly #cells = new Map<string, Value>();
  readonly #blank: Value;
  /** @internal Comes before each read. */
  refresh: () => void = () => {};

  /** @internal */
  constructor(
    readonly kind: MetricKind,
    readonly name: string,
    options: MetricOptions<Label> | null | undefined,
    blank: Value,
  ) {
    const { help = '', labels = [] } = optionsOf(options, ['help', 'labels']);
    checkName(name, kind);
    [this.help, this.labels, this.#blank] = [String(help), Object.freeze(labelNamesOf(labels, kind)), blank];
    registry.set(name, this as Metric<unknown, string>);
  }

  /** A tuple of labels that was never used reads as zero. */
  value(...[labels]: Labelled<Label>): Value {
    this.refresh();
    return this.#cells.get(this.#keyOf(labels)) ?? this.#blank;
  }

  reader(): MetricReader<Value, Label> {
    this.refresh();
    const [atStart, atLastDelta] = [new Map(this.#cells), new Map(this.#cells)];
    const since = (before: Map<string, Value>, labels: Labelled<Label>): Value =>
      this.difference(this.value(...labels), before.get(this.#keyOf(labels[0])) ?? this.#blank);
    return {
      value: (...labels) => since(atStart, labels),
      delta: (...labels) => {
        const [key, change] = [this.#keyOf(labels[0]), since(atLastDelta, labels)];
        if (this.#cells.has(key)) atLastDelta.set(key, this.#cells.get(key)!);
        return change;
      },
    };
  }

  /** Takes it out of the exports, and frees its name. */
  dispose(): void {
    if (registry.get(this.name) === (this as unknown)) registry.delete(this.name);
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** @internal Each tuple that has been used, or for a metric without labels, its one value. */
  cells(): [labels: string[], value: Value][] {
    this.refresh();
    if (this.labels.length === 0) return [[[], this.#cells.get('[]') ?? this.#blank]];
    return [...this.#cells].map(([key, value]) => [JSON.parse(key), value]);
  }

  /** @internal */
  clear(): void {
    this.#cells.clear();
  }

  /** @internal */
  protected difference(now: Value, _before: Value): Value {
    return now;
  }

  /** @internal */
  protected update(labels: object | undefined, next: (value: Value) => Value): void {
    const key = this.#keyOf(labels);
    checking(this.name, () => {
      if (this.#cells.size >= MOST_CELLS && !this.#cells.has(key))
        throw new GradwireError(
          'RESOURCE_EXHAUSTED',
          `a metric holds at most ${MOST_CELLS} tuples of labels`,
        );
      this.#cells.set(key, next(this.#cells.get(key) ?? this.#blank));
    });
  }

  #keyOf(given: object | undefined): string {
    if (!given && this.labels.length === 0) return '[]';
    const labels = (given ?? {}) as Record<string, unknown>;
    const values = this.labels.map((label) => labels[label]);
    const isPlain = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value);
    if (Object.keys(labels).length === values.length && values.every(isPlain))
      return JSON.stringify(values.map(String));
    const wanted = `a string, number or boolean for each of the labels ${show(this.labels)}`;
    throw invalid(`${this.name}: expected ${wanted}, but got ${show(Object.entries(labels))}`);
  }
}
