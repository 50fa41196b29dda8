// The results of a run, as Markdown.

import type { EngineInfo } from 'gradwire';
import { format } from 'prettier';
import type { Finding } from '../measurements/measurement.js';
import { ENGINE_TITLES, PEERS, ROWS, type EngineName, type Peer, type Target } from '../workloads/rows.js';
import { rounded } from '../workloads/statistics.js';
import type { Comparison } from './comparison.js';

export interface Report {
  readonly date: string;
  readonly host: string;
  readonly processor: string;
  readonly device: EngineInfo;
  readonly peers: Readonly<Record<Peer, string>>;
  readonly comparisons: Comparison[];
  readonly findings: Finding[];
  readonly failures: string[];
}

const verdict = (isMet: boolean): string => (isMet ? 'yes' : '**no**');

function table(columns: Record<string, 'left' | 'right'>, rows: string[][]): string {
  const rule = Object.values(columns).map((side) => (side === 'left' ? '---' : '--:'));
  return [Object.keys(columns), rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function speedupOver(peer: Peer, { timings }: Comparison): number | undefined {
  return timings.gradwire && timings[peer] && timings[peer].median / timings.gradwire.median;
}

function targetText({ tfjs, jax }: Target): string {
  return tfjs === jax ? `≥ ${rounded(tfjs)}x both` : `≥ ${rounded(tfjs)}x, ≥ ${rounded(jax)}x`;
}

/** One peer is enough to miss a target, but it takes both to meet it. */
function targetVerdict(target: Target, comparison: Comparison): string {
  const margins = PEERS.map((peer) => (speedupOver(peer, comparison) ?? NaN) / target[peer]);
  if (margins.some((margin) => margin < 1)) return verdict(false);
  return margins.some(Number.isNaN) ? '' : verdict(true);
}

function comparisonCells(comparison: Comparison): string[] {
  const { title, target } = ROWS[comparison.row];
  const { timings } = comparison;
  const cell = (value: number | undefined, unit: string = ''): string =>
    value === undefined ? '' : rounded(value) + unit;
  return [
    title,
    ...(Object.keys(ENGINE_TITLES) as EngineName[]).map((name) => cell(timings[name]?.median)),
    ...PEERS.map((peer) => cell(speedupOver(peer, comparison), 'x')),
    cell(timings.gradwire?.dispatches),
    ...(target ? [targetText(target), targetVerdict(target, comparison)] : ['', '']),
  ];
}

function comparisonTable(comparisons: Comparison[]): string {
  const figures = [
    ...Object.values(ENGINE_TITLES).map((title) => `${title}, ms`),
    ...PEERS.map((peer) => `Speed over ${ENGINE_TITLES[peer]}`),
    'Dispatches',
  ].map((heading) => [heading, 'right'] as const);
  return table(
    { Work: 'left', ...Object.fromEntries(figures), Target: 'left', Met: 'left' },
    comparisons.map(comparisonCells),
  );
}

function agreementText(comparisons: Comparison[]): string {
  const distances = comparisons.flatMap(({ distance }) => distance ?? []);
  if (distances.length === 0) return 'One engine ran, so its results were compared with nothing.';
  return `The engines' results agree to a relative distance of ${Math.max(...distances).toExponential(1)}.`;
}

function findingCells({ title, value, unit, detail = '', atMost }: Finding): string[] {
  const quantity = (amount: number): string => `${rounded(amount)}${unit === 'x' ? '' : ' '}${unit}`;
  const target = atMost === undefined ? ['', ''] : [`≤ ${quantity(atMost)}`, verdict(value <= atMost)];
  return [title, quantity(value), detail, ...target];
}

function findingTable(findings: Finding[]): string {
  return table(
    { 'Gradwire alone': 'left', Result: 'right', From: 'left', Target: 'left', Met: 'left' },
    findings.map(findingCells),
  );
}

export function markdownOf({
  host,
  processor,
  device,
  peers,
  comparisons,
  findings,
  failures,
}: Report): Promise<string> {
  const adapter = `${device.adapter} (${device.software ? 'software' : 'hardware'})`;
  const versions = PEERS.map((peer) => `${ENGINE_TITLES[peer]} ${peers[peer]}`).join(', ');
  const parts = [
    `Adapter: ${adapter}, with Gradwire's \`${device.kernels}\` kernels.\n${host}; ${processor}; ${versions}.`,
    ...(comparisons.length > 0 ? [comparisonTable(comparisons), agreementText(comparisons)] : []),
    ...(findings.length > 0 ? [findingTable(findings)] : []),
    ...failures.map((failure) => `**Failed:** ${failure}`),
  ];
  return format(parts.join('\n\n'), { parser: 'markdown' });
}
