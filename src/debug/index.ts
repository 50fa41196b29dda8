// The public API of `gradwire/debug`.

/** @module gradwire/debug */

export type { Labelled, Metric, MetricKind, MetricOptions, MetricReader } from './metrics/metric.js';
export { counter, exponentialLimits, gauge, histogram } from './metrics/kinds.js';
export type {
  Counter,
  Distribution,
  Gauge,
  GaugeOptions,
  GaugeValue,
  Histogram,
  HistogramOptions,
} from './metrics/kinds.js';
export { metricsAsJson, metricsAsPrometheus, type MetricJson } from './metrics/formats.js';
export { watchEngine, type EngineMetrics } from './metrics/engine.js';

export type { KernelTiming, StoredLayout } from '../protocol/monitoring.js';
export { profile, type KernelTotal, type Profile } from './profile.js';
export { debugInfo, type DebugInfo } from './tensor-info.js';
export { trackTensors, type Leak, type TensorTracker } from './leaks.js';
export { trackCallSites, type CallSiteTracker } from './call-sites.js';
export type { CallSite } from '../core/call-site.js';

export type { CustomDevice, Operation, RegisteredDevice } from './custom/definition.js';
export { registerDevice } from './custom/registry.js';
export type { Aid, AidOptions } from './aids/aid.js';
export { opLogger, type OpLoggerOptions } from './aids/logger.js';
export { nanFinder, type NanFinder, type NanFinderOptions, type NanReport } from './aids/nan-finder.js';
export {
  crossChecker,
  type CrossChecker,
  type CrossCheckerOptions,
  type Mismatch,
} from './aids/cross-checker.js';
