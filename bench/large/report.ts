// The results of the large rows, as a table with their targets.

import { figure, table, verdict, type Column } from '../harness/markdown.js';
import { COPY_SHARE_TARGET, type Row } from './rows.js';
import type { Result } from './trial.js';

export const ENGINES = ['Gradwire', 'jax-js', 'PyTorch'] as const;
export type EngineName = (typeof ENGINES)[number];

export interface Outcome {
  readonly row: Row;
  readonly results: Partial<Record<EngineName, Result>>;
}

/** A figure as a multiple of another, with the least that it should be. */
type Ratio = (outcome: Outcome) => [ratio: number | undefined, target: number | undefined];

function speedOver(peer: EngineName, { results }: Outcome): number | undefined {
  return results.Gradwire && results[peer] && results[peer].milliseconds / results.Gradwire.milliseconds;
}

export function tableOf(outcomes: Outcome[], copiedBytesPerSecond: number): string {
  const ratios: Record<string, Ratio> = {
    'Over jax-js': (outcome) => [speedOver('jax-js', outcome), outcome.row.overJax ?? 1],
    'Of PyTorch': (outcome) => [speedOver('PyTorch', outcome), outcome.row.ofPyTorch],
    'Of a copy': ({ row: { bytes }, results: { Gradwire } }) => [
      bytes && Gradwire && (1000 * bytes) / Gradwire.milliseconds / copiedBytesPerSecond,
      COPY_SHARE_TARGET,
    ],
  };
  const ratioColumn = ([heading, ratioOf]: [string, Ratio]): Column<Outcome> => ({
    heading: `${heading} (target: met)`,
    isFigure: true,
    cell(outcome): string {
      const [ratio, target] = ratioOf(outcome);
      return figure(ratio, ratio && target ? `x (${target}x: ${verdict(ratio >= target)})` : 'x');
    },
  });
  return table(outcomes, [
    { heading: 'Work', cell: ({ row }) => row.title },
    ...ENGINES.map((name) => ({
      heading: `${name}, ms`,
      isFigure: true,
      cell: ({ results }: Outcome) => figure(results[name]?.milliseconds),
    })),
    ...Object.entries(ratios).map(ratioColumn),
  ]);
}
