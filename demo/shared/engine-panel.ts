// Shows the engine's metrics live, and takes a profile or a leak report on request.

import * as debug from 'gradwire/debug';
import { createElement } from './dom.js';
import './engine-panel.css';
import { createLeakReport, createProfiler, downloadButton } from './engine-tools.js';
import { formatCount, formatMegabytes } from './format.js';

const SAMPLE_MS = 500;

const DEVICES = [{ device: 'webgpu' }, { device: 'cpu' }] as const;

const overDevices = (read: (labels: (typeof DEVICES)[number]) => number): number =>
  read(DEVICES[0]) + read(DEVICES[1]);

/** Each figure's title, and its text for a sample of so many seconds. */
function figuresOf(engine: debug.EngineMetrics): Record<string, (seconds: number) => string> {
  const [ops, kernels, replies] = [
    engine.ops.reader(),
    engine.dispatches.reader(),
    engine.replySeconds.reader(),
  ];
  return {
    'Queued ops': () => formatCount(engine.queuedOps.value()),
    'Ops a second': (seconds) => formatCount(ops.delta() / seconds),
    'Kernels a second': (seconds) => formatCount(overDevices(kernels.delta) / seconds),
    'Mean reply': () => {
      const { count, sum } = replies.delta();
      return count > 0 ? `${((1000 * sum) / count).toFixed(1)} ms` : '–';
    },
    'Live values': () => formatCount(engine.tensors.value()),
    'Memory held': () => formatMegabytes(overDevices((labels) => engine.deviceBytes.value(labels))),
    Shaders: () => formatCount(overDevices((labels) => engine.pipelinesCompiled.value(labels))),
    'Engines lost': () => formatCount(engine.losses.value()),
  };
}

export function createEnginePanel(): HTMLElement {
  const figures = Object.entries(figuresOf(debug.watchEngine())).map(([title, read]) => {
    const value = createElement('dd', {}, '–');
    return { read, value, element: createElement('div', {}, createElement('dt', {}, title), value) };
  });
  const [profiler, leaks] = [createProfiler(), createLeakReport()];
  const metrics = downloadButton('Save metrics', 'metrics.txt', debug.metricsAsPrometheus);
  const panel = createElement(
    'details',
    { id: 'engine', className: 'engine' },
    createElement('summary', {}, 'Inside the engine'),
    createElement(
      'div',
      { className: 'card' },
      createElement('dl', {}, ...figures.map(({ element }) => element)),
      createElement('div', { className: 'row' }, profiler.button, leaks.button, metrics),
      profiler.output,
      leaks.output,
    ),
  );

  let sampledAt = performance.now();
  setInterval(() => {
    const seconds = (performance.now() - sampledAt) / 1000;
    sampledAt = performance.now();
    // A closed panel samples too, so that its first rates are of the present.
    for (const { read, value } of figures) value.textContent = read(seconds);
    if (panel.open) leaks.refresh();
  }, SAMPLE_MS);
  return panel;
}
