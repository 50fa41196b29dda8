// The engine's own figures as metrics. Those of the worker come along with its replies, so reading one never waits.

import type { Device } from '../../core/device.js';
import { DISPOSE } from '../../core/disposal.js';
import { memory, onLost, running } from '../../core/engine.js';
import { watchers } from '../../core/watchers.js';
import type { Figures } from '../../protocol/monitoring.js';
import { queuedBatches } from '../queue.js';
import {
  counter,
  exponentialLimits,
  gauge,
  histogram,
  type Counter,
  type Gauge,
  type Histogram,
} from './kinds.js';
import type { Metric } from './metric.js';

export interface EngineMetrics {
  /** The primitives that have been called and that the device has not finished. A jitted call counts as one. */
  readonly queuedOps: Gauge;
  /** The primitives that have been sent to the worker. */
  readonly ops: Counter;
  /** From sending a batch or a read to its answer. */
  readonly replySeconds: Histogram;
  /** The reads and syncs that rejected with a late failure. */
  readonly failures: Counter<'code'>;
  /** How often the engine has ended unasked. */
  readonly losses: Counter;
  readonly tensors: Gauge;
  readonly tensorBytes: Gauge;
  /** These five are as of the worker's last answer. */
  readonly deviceBytes: Gauge<number, 'device'>;
  readonly peakDeviceBytes: Gauge<number, 'device'>;
  readonly dispatches: Counter<'device'>;
  readonly pipelinesCompiled: Counter<'device'>;
  readonly cacheEntries: Gauge<number, 'device' | 'cache'>;
  /** Stops the watching, and takes these metrics out of the exports. */
  dispose(): void;
  [Symbol.dispose](): void;
}

type Metrics = Omit<EngineMetrics, 'dispose' | typeof Symbol.dispose>;

const queuedOps = (): number => queuedBatches(running()).reduce((total, { length }) => total + length, 0);

function declare(): Metrics {
  const labels = ['device'] as const;
  return {
    queuedOps: gauge('gradwire_queued_ops', { help: 'Primitives not yet finished', read: queuedOps }),
    ops: counter('gradwire_ops_total', { help: 'Primitives sent to the worker' }),
    replySeconds: histogram('gradwire_reply_seconds', {
      help: 'From a batch or a read to its answer',
      limits: exponentialLimits(0.00025, 2, 16),
    }),
    failures: counter('gradwire_failures_total', { help: 'Reads and syncs that rejected', labels: ['code'] }),
    losses: counter('gradwire_losses_total', { help: 'Engines that ended unasked' }),
    tensors: gauge('gradwire_tensors', { help: 'Live values', read: () => memory().numTensors }),
    tensorBytes: gauge('gradwire_tensor_bytes', {
      help: 'Bytes of live values',
      read: () => memory().numBytes,
    }),
    deviceBytes: gauge('gradwire_device_bytes', { help: 'Bytes held, the pool included', labels }),
    peakDeviceBytes: gauge('gradwire_peak_device_bytes', { help: 'The most bytes held', labels }),
    dispatches: counter('gradwire_dispatches_total', { help: 'Kernels run', labels }),
    pipelinesCompiled: counter('gradwire_pipelines_compiled_total', { help: 'Shaders compiled', labels }),
    cacheEntries: gauge('gradwire_cache_entries', {
      help: "Entries in the worker's tables",
      labels: ['device', 'cache'],
    }),
  };
}

/** A device counts from its own start, and a counter must outlast it. */
const counted = new WeakMap<Device, Figures>();

const LEVELS = ['deviceBytes', 'peakDeviceBytes'] as const;
const TOTALS = ['dispatches', 'pipelinesCompiled'] as const;

/** Gives the function that takes the worker's figures. Replies far outnumber reads, so a read does the work. */
function recorderFor(metrics: Metrics): (all: readonly Figures[]) => void {
  const unrecorded = new Map<Device, Figures>();
  let latest: readonly Figures[] | undefined;

  function record(): void {
    if (!latest) return;
    for (const name of [...LEVELS, 'cacheEntries'] as const) metrics[name].clear();
    for (const { device, caches, ...figures } of latest) {
      for (const name of LEVELS) metrics[name].set(figures[name], { device });
      for (const [cache, entries] of Object.entries(caches))
        metrics.cacheEntries.set(entries, { device, cache });
    }
    for (const [source, figures] of unrecorded) {
      const { device } = figures;
      for (const name of TOTALS)
        metrics[name].add(Math.max(0, figures[name] - (counted.get(source)?.[name] ?? 0)), { device });
      counted.set(source, figures);
    }
    unrecorded.clear();
    latest = undefined;
  }

  for (const name of [...LEVELS, ...TOTALS, 'cacheEntries'] as const) metrics[name].refresh = record;
  return (all) => {
    for (const figures of all) {
      const source = running()?.devices.find(({ name }) => name === figures.device);
      // Devices that have ended must not pile up while nothing reads.
      if (source && !unrecorded.has(source)) record();
      if (source) unrecorded.set(source, figures);
    }
    latest = all;
  };
}

let watching: EngineMetrics | undefined;

/** Starts to keep the engine's own metrics, and gives them. Until they are disposed, each call gives the same ones. */
export function watchEngine(): EngineMetrics {
  if (watching) return watching;
  const metrics = declare();
  const takeFigures = recorderFor(metrics);
  watchers.sent = (program) => {
    const start = performance.now();
    program.wantsFigures = true;
    metrics.ops.add(program.nodes.length);
    return (reply) => {
      metrics.replySeconds.observe((performance.now() - start) / 1000);
      if ('failure' in reply) metrics.failures.add(1, { code: reply.failure.code });
      takeFigures(reply.figures ?? []);
    };
  };
  const stopListening = onLost(() => {
    metrics.losses.add(1);
    takeFigures([]);
  });
  const dispose = (): void => {
    if (watching !== own) return;
    watching = watchers.sent = undefined;
    stopListening();
    for (const metric of Object.values(metrics) as Metric<unknown>[]) metric.dispose();
  };
  const own: EngineMetrics = { ...metrics, dispose, [DISPOSE]: dispose };
  return (watching = own);
}
