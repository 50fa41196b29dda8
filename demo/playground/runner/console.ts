// The console of the visitor's code, which writes to the page.

import { sendIfRoom } from './output.js';
import { spell } from './spelling.js';

const [MOST_ROWS, MOST_COLUMNS, LONGEST_CELL] = [100, 20, 200];

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

function rowsOf(data: object, chosen?: string[]): string[][] {
  const entries = Object.entries(data).slice(0, MOST_ROWS);
  const records = entries.map(([, value]): Record<string, unknown> =>
    isObject(value) ? value : { Value: value },
  );
  const columns = (chosen ?? [...new Set(records.flatMap(Object.keys))]).slice(0, MOST_COLUMNS).map(String);
  const cellsOf = (record: Record<string, unknown>): string[] =>
    columns.map((column) => (column in record ? spell(record[column]).slice(0, LONGEST_CELL) : ''));
  return [['(index)', ...columns], ...entries.map(([key], i) => [key, ...cellsOf(records[i])])];
}

export function createConsole(log: (...values: unknown[]) => void): Partial<Console> {
  const [startTimes, counts] = [new Map<string, number>(), new Map<string, number>()];
  const timeLog = (label = 'default'): void =>
    log(`${label}: ${(performance.now() - startTimes.get(label)!).toFixed(1)} ms`);
  const alike = ['log', 'info', 'warn', 'error', 'debug', 'dir', 'trace', 'group', 'groupCollapsed'];
  return {
    ...Object.fromEntries(alike.map((name) => [name, log])),
    table: (data?: unknown, columns?: string[]) =>
      isObject(data) ? sendIfRoom(() => ({ kind: 'table', rows: rowsOf(data, columns) })) : log(data),
    assert: (holds?: unknown, ...values: unknown[]) => void (holds || log('Assertion failed', ...values)),
    count: (label = 'default') =>
      log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    time: (label = 'default') => void startTimes.set(label, performance.now()),
    timeLog,
    timeEnd: timeLog,
  };
}
