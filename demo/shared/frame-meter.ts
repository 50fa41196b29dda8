// Shows how long the page's frames take. Work that holds up the page's thread appears as a spike.

import { createElement } from './dom.js';

/** The meter is redrawn once a sample, so that it costs little and its digits can be read. */
const SAMPLE_MS = 250;
const SAMPLES_SHOWN = 20;
/** The top of the sparkline, and the length from which a browser calls a task long. */
const LONG_FRAME_MS = 50;

const SPARKLINE = `<svg viewBox="0 0 ${SAMPLES_SHOWN - 1} ${LONG_FRAME_MS}" preserveAspectRatio="none" aria-hidden="true"><polyline /></svg>`;

/** Calls `take` with the lengths of the frames in each sample. */
function sampleFrames(take: (frameMs: number[]) => void): void {
  let frameMs: number[] = [];
  let sampleStart = 0;
  let previous: number | undefined;
  // A hidden tab has no frames, and the gap is not a slow one.
  document.addEventListener('visibilitychange', () => (previous = undefined));

  requestAnimationFrame(function onFrame(now) {
    requestAnimationFrame(onFrame);
    if (previous !== undefined) frameMs.push(now - previous);
    previous = now;
    if (frameMs.length === 0 || now - sampleStart < SAMPLE_MS) return;
    take(frameMs);
    [frameMs, sampleStart] = [[], now];
  });
}

/** It is not a live region, so a screen reader speaks it only when asked. */
export function createFrameMeter(): HTMLElement {
  const current = createElement('b', { id: 'frame-time' }, '–');
  const worst = createElement('b', { id: 'worst-frame-time' }, '–');
  const meter = createElement('div', {
    className: 'frame-meter',
    title: `The time that a frame takes now, and the worst of the last ${(SAMPLES_SHOWN * SAMPLE_MS) / 1000} seconds`,
    innerHTML: SPARKLINE,
  });
  meter.append(createElement('span', {}, 'Frame ', current), createElement('span', {}, 'Worst ', worst));
  const line = meter.querySelector('polyline')!;
  let peaks: number[] = [];

  sampleFrames((frameMs) => {
    peaks = [...peaks, Math.max(...frameMs)].slice(-SAMPLES_SHOWN);
    const worstMs = Math.max(...peaks);
    current.textContent = `${Math.round(frameMs.reduce((sum, ms) => sum + ms) / frameMs.length)} ms`;
    worst.textContent = `${Math.round(worstMs)} ms`;
    meter.classList.toggle('slow', worstMs > LONG_FRAME_MS);
    const points = peaks.map((ms, i) => [SAMPLES_SHOWN - peaks.length + i, Math.max(0, LONG_FRAME_MS - ms)]);
    line.setAttribute('points', points.join(' '));
  });
  return meter;
}
