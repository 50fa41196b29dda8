// The results of a run, as Markdown.

import type { EngineInfo } from 'gradwire';
import { format } from 'prettier';
import type { Finding } from '../measurements/measurement.js';
import {
  ENGINE_NAMES,
  ENGINE_TITLES,
  MEAN_TARGET,
  PEERS,
  RIVALS,
  ROWS,
  type EngineName,
  type Peer,
  targetOf,
  type Device,
} from '../workloads/rows.js';
import { rounded, sum } from '../workloads/statistics.js';
import type { Comparison } from './comparison.js';
import { figure, table, verdict } from './markdown.js';

/** The results on one device. */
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

/** Over the fastest of these peers, if any of them ran. `spared` is taken off Gradwire's time. */
function speedOver(peers: readonly Peer[], { timings }: Comparison, spared: number = 0): number | undefined {
  const times = peers.flatMap((peer) => timings[peer]?.median ?? []);
  if (!timings.gradwire || times.length === 0) return undefined;
  return Math.min(...times) / Math.max(timings.gradwire.median - spared, 0);
}

function targetText({ row }: Comparison, device: Device): string {
  const overRivals = ROWS[row].overRivals?.[device];
  return overRivals ? `≥ ${overRivals}x over rivals` : `≥ ${targetOf(ROWS[row])}x`;
}

/** To meet a target takes each peer on Gradwire's count of threads. */
function targetVerdict(comparison: Comparison, { device, comparisons }: Report): string {
  const { row, timings } = comparison;
  const [speed, target] = [speedOver(PEERS, comparison), targetOf(ROWS[row])];
  if (speed === undefined) return '';
  if (speedOver(RIVALS, comparison)! < (ROWS[row].overRivals?.[device.device] ?? 0)) return verdict(false);
  if (speed >= target)
    return Object.values(timings).every(({ threads }) => threads === timings.gradwire!.threads)
      ? verdict(true)
      : '';
  const roundTrip = comparisons.find((each) => each.row === 'read-latency')?.timings.gradwire?.median;
  return target === 1 && speedOver(PEERS, comparison, roundTrip)! >= 1
    ? 'but for the round trip'
    : verdict(false);
}

function comparisonTable(report: Report): string {
  return table(report.comparisons, [
    { heading: 'Work', cell: ({ row }) => ROWS[row].title },
    ...ENGINE_NAMES.map((name) => ({
      heading: `${ENGINE_TITLES[name]}, ms`,
      isFigure: true,
      cell: ({ timings, withoutKernel }: Comparison) =>
        withoutKernel.includes(name)
          ? 'no kernel'
          : figure(timings[name]?.median, timings[name]?.isBlocking ? ' (blocking)' : ''),
    })),
    { heading: 'Speed', isFigure: true, cell: (comparison) => figure(speedOver(PEERS, comparison), 'x') },
    { heading: 'Dispatches', isFigure: true, cell: ({ timings }) => figure(timings.gradwire?.dispatches) },
    { heading: 'Target', cell: (comparison) => targetText(comparison, report.device.device) },
    { heading: 'Met', cell: (comparison) => targetVerdict(comparison, report) },
  ]);
}

function meanText({ comparisons }: Report): string {
  const speeds = comparisons.flatMap((each) => (each.row !== 'read-latency' && speedOver(PEERS, each)) || []);
  if (speeds.length < 2) return '';
  const mean = Math.exp(sum(speeds.map(Math.log)) / speeds.length);
  return `The geometric mean of ${speeds.length} speeds is **${rounded(mean)}x**, against a target of ${MEAN_TARGET}x.`;
}

function agreementText({ comparisons }: Report): string {
  if (comparisons.length === 0) return '';
  const distances = comparisons.flatMap(({ distance }) => distance ?? []);
  if (distances.length === 0) return 'One engine ran, so its results were compared with nothing.';
  return `The engines' results agree to a relative distance of ${Math.max(...distances).toExponential(1)}.`;
}

function threadTable({ comparisons, device }: Report): string {
  if (device.device !== 'cpu') return '';
  const threadsOf = (name: EngineName): number | undefined =>
    comparisons.find(({ timings }) => timings[name])?.timings[name]?.threads;
  const matmul = comparisons.find(({ row }) => row === 'matmul-1024');
  return table(ENGINE_NAMES.filter(threadsOf), [
    { heading: 'Engine', cell: (name) => ENGINE_TITLES[name] },
    { heading: 'Threads', isFigure: true, cell: (name) => figure(threadsOf(name)) },
    {
      heading: `Cores kept busy by ${ROWS['matmul-1024'].title}`,
      isFigure: true,
      cell: (name) => matmul?.timings[name]?.busyCores.toFixed(1) ?? '',
    },
    {
      heading: 'Note',
      cell: (name) =>
        threadsOf(name) === device.threads ? '' : `**cannot be held to ${device.threads} here**`,
    },
  ]);
}

const quantity = (amount: number, { unit }: Finding): string =>
  figure(amount, unit === 'x' || unit === '%' ? unit : ` ${unit}`);

function boundOf(finding: Finding): { text: string; isMet: boolean } | undefined {
  const { value, atMost, atLeast } = finding;
  if (atMost !== undefined) return { text: `≤ ${quantity(atMost, finding)}`, isMet: value <= atMost };
  if (atLeast !== undefined) return { text: `≥ ${quantity(atLeast, finding)}`, isMet: value >= atLeast };
  return undefined;
}

function findingTable({ findings }: Report): string {
  return table(
    findings.map((finding) => ({ ...finding, bound: boundOf(finding) })),
    [
      { heading: 'Gradwire alone', cell: ({ title }) => title },
      { heading: 'Result', isFigure: true, cell: (finding) => quantity(finding.value, finding) },
      { heading: 'From', cell: ({ detail }) => detail ?? '' },
      { heading: 'Target', cell: ({ bound }) => bound?.text ?? '' },
      { heading: 'Met', cell: ({ bound }) => (bound ? verdict(bound.isMet) : '') },
    ],
  );
}

function deviceText(info: EngineInfo): string {
  if (info.device === 'cpu') {
    return `### CPU\n\nWebAssembly, with Gradwire's ${info.relaxedSimd ? 'relaxed' : 'plain'} SIMD kernels.`;
  }
  const adapter = `${info.adapter} (${info.software ? 'software' : 'hardware'})`;
  return `### WebGPU\n\nAdapter: ${adapter}, with Gradwire's \`${info.kernels}\` kernels.`;
}

function heading({ host, processor, device, peers, comparisons }: Report): string {
  const ran = PEERS.filter((peer) => comparisons.some(({ timings }) => timings[peer]));
  const versions = ran.map((peer) => `${ENGINE_TITLES[peer]} ${peers[peer]}`);
  return `${deviceText(device)}\n${[host, processor, ...versions].join('; ')}.`;
}

export function markdownOf(report: Report): Promise<string> {
  const parts = [heading, threadTable, comparisonTable, meanText, agreementText, findingTable].map((part) =>
    part(report),
  );
  const failures = report.failures.map((failure) => `**Failed:** ${failure}`);
  return format([...parts, ...failures].join('\n\n'), { parser: 'markdown' });
}
