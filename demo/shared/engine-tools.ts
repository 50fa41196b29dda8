// The engine panel's tools. They slow the engine, so they run only when asked.

import * as debug from 'gradwire/debug';
import { createElement, download } from './dom.js';
import { formatCount, formatMegabytes } from './format.js';

const PROFILE_MS = 1000;
const ROWS_SHOWN = 8;

export interface Tool {
  readonly button: HTMLButtonElement;
  readonly output: HTMLElement;
}

function tableOf(caption: string, titles: string[], rows: string[][]): HTMLElement {
  const rowOf = (tag: 'th' | 'td', texts: string[]): HTMLElement =>
    createElement('tr', {}, ...texts.map((text) => createElement(tag, {}, text)));
  const body = rows.slice(0, ROWS_SHOWN).map((row) => rowOf('td', row));
  return createElement('table', {}, createElement('caption', {}, caption), rowOf('th', titles), ...body);
}

const hint = (text: string): HTMLElement => createElement('p', { className: 'hint' }, text);

export const downloadButton = (label: string, name: string, contents: () => string): HTMLButtonElement =>
  createElement('button', { type: 'button', onclick: () => download(name, contents()) }, label);

function viewOf({ totals, trace }: debug.Profile<unknown>): HTMLElement[] {
  if (totals.length === 0) return [hint('No kernel ran. Profile while the example is at work.')];
  const rows = totals.map(({ op, kernel, runs, milliseconds, bytesRead, bytesWritten }) => [
    `${op} (${kernel})`,
    formatCount(runs),
    `${milliseconds.toFixed(1)} ms`,
    formatMegabytes(bytesRead + bytesWritten),
  ]);
  return [
    tableOf('The longest kernels', ['Op', 'Runs', 'Time', 'Bytes'], rows),
    downloadButton('Save trace for Perfetto', 'trace.json', trace),
  ];
}

export function createProfiler(): Tool {
  const output = createElement('div', { id: 'profile', ariaLive: 'polite' });
  const button = createElement('button', { type: 'button' }, 'Profile a second');
  button.addEventListener('click', async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = 'true';
    output.replaceChildren(hint('Profiling…'));
    const view = await debug
      .profile(() => new Promise((resolve) => setTimeout(resolve, PROFILE_MS)))
      .then(viewOf, (error: Error) => [hint(`No profile: ${error.message}`)]);
    output.replaceChildren(...view);
    button.ariaDisabled = null;
  });
  return { button, output };
}

export function createLeakReport(): Tool & { refresh(): void } {
  const output = createElement('div', { id: 'leaks' });
  const button = createElement('button', { type: 'button', ariaPressed: 'false' }, 'Track tensors');
  let tracker: debug.TensorTracker | undefined;

  function refresh(): void {
    if (!tracker) return output.replaceChildren();
    const rows = tracker.report().map(({ op, site, count, bytes }) => {
      const place = site.replace(/\w+:\/\/\S*\//, '');
      return [`${op}, at ${place}`, formatCount(count), `${formatCount(bytes)} B`];
    });
    const caption = 'Alive, and made since the tracking began';
    output.replaceChildren(
      rows.length > 0 ? tableOf(caption, ['Made by', 'Tensors', 'Bytes'], rows) : hint(`${caption}: none.`),
    );
  }

  button.addEventListener('click', () => {
    tracker = tracker ? void tracker.dispose() : debug.trackTensors();
    button.ariaPressed = String(Boolean(tracker));
    refresh();
  });
  return { button, output, refresh };
}
