// The results of a run, as Markdown.

import type { EngineInfo } from 'gradwire';
import { format } from 'prettier';
import type { Finding } from '../measurements/measurement.js';
import {
  ENGINE_NAMES,
  ENGINE_TITLES,
  PEERS,
  RIVALS,
  ROWS,
  type EngineName,
  type Peer,
  type Target,
} from '../workloads/rows.js';
import { rounded } from '../workloads/statistics.js';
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

function speedupOver(peer: Peer, { timings }: Comparison): number | undefined {
  return timings.gradwire && timings[peer] && timings[peer].median / timings.gradwire.median;
}

function targetText(target: Target | undefined): string {
  if (!target) return '';
  const [tfjs, jax] = RIVALS.map((rival) => target[rival] && `≥ ${rounded(target[rival])}x`);
  const least = tfjs === jax ? `${tfjs} both` : [tfjs, jax].filter(Boolean).join(', ');
  return target.aim ? `${least}, aiming at ${rounded(target.aim)}x` : least;
}

/** One rival is enough to miss a target. To meet it takes each that has a kernel, on Gradwire's count of threads. */
function targetVerdict(target: Target | undefined, comparison: Comparison): string {
  if (!target) return '';
  const { timings, withoutKernel } = comparison;
  const rivals = RIVALS.filter((rival) => target[rival] && !withoutKernel.includes(rival));
  const margins = rivals.map((rival) => (speedupOver(rival, comparison) ?? NaN) / target[rival]!);
  if (margins.some((margin) => margin < 1)) return verdict(false);
  const isLevel = rivals.every((rival) => timings[rival]?.threads === timings.gradwire?.threads);
  return isLevel && !margins.some(Number.isNaN) ? verdict(true) : '';
}

function comparisonTable({ comparisons, device }: Report): string {
  const targetOf = ({ row }: Comparison): Target | undefined => ROWS[row].targets?.[device.device];
  return table(comparisons, [
    { heading: 'Work', cell: ({ row }) => ROWS[row].title },
    ...ENGINE_NAMES.map((name) => ({
      heading: `${ENGINE_TITLES[name]}, ms`,
      isFigure: true,
      cell: ({ timings, withoutKernel }: Comparison) =>
        withoutKernel.includes(name)
          ? 'no kernel'
          : figure(timings[name]?.median, timings[name]?.isBlocking ? ' (blocking)' : ''),
    })),
    ...PEERS.map((peer) => ({
      heading: `Speed over ${ENGINE_TITLES[peer]}`,
      isFigure: true,
      cell: (comparison: Comparison) => figure(speedupOver(peer, comparison), 'x'),
    })),
    { heading: 'Dispatches', isFigure: true, cell: ({ timings }) => figure(timings.gradwire?.dispatches) },
    { heading: 'Target', cell: (comparison) => targetText(targetOf(comparison)) },
    { heading: 'Met', cell: (comparison) => targetVerdict(targetOf(comparison), comparison) },
  ]);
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
  const matmul = comparisons.find(({ row }) => row === 'matmul');
  return table(ENGINE_NAMES.filter(threadsOf), [
    { heading: 'Engine', cell: (name) => ENGINE_TITLES[name] },
    { heading: 'Threads', isFigure: true, cell: (name) => figure(threadsOf(name)) },
    {
      heading: `Cores kept busy by ${ROWS.matmul.title}`,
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
  figure(amount, unit === 'x' ? unit : ` ${unit}`);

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
  const parts = [heading, threadTable, comparisonTable, agreementText, findingTable].map((part) =>
    part(report),
  );
  const failures = report.failures.map((failure) => `**Failed:** ${failure}`);
  return format([...parts, ...failures].join('\n\n'), { parser: 'markdown' });
}
