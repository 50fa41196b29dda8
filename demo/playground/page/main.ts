// Joins the editor, the runner and the output.

import * as gw from 'gradwire';
import { byId, createElement, onPress, setAvailable, setText, tableRow } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import type { ErrorView, TableView, View } from '../messages.js';
import graphsSource from '../runner/graphs.ts?raw';
import runnerSource from '../runner/main.ts?raw';
import tensorViewSource from '../runner/tensor-view.ts?raw';
import {
  codeOf,
  draftSetAside,
  lastOpened,
  rememberOpened,
  saved,
  saveDraft,
  setAside,
  SNIPPETS,
} from './drafts.js';
import { Editor } from './editor.js';
import { createGraphFigure } from './graph-figure.js';
import { runCode } from './runner.js';
import { createTensorFigure } from './tensor-figure.js';

const [runButton, stopButton, restoreButton] = ['run', 'stop', 'restore'].map(byId<HTMLButtonElement>);
const menu = byId<HTMLSelectElement>('snippet');
const output = byId('output');

/** The page scrolls to the output only while that first grows, so that the visitor can go back to Stop. */
const SCROLLING_MS = 500;

let device: gw.DeviceName | undefined;
let running: AbortController | undefined;

const editor = new Editor(byId('editor'), {
  onRun: runAndShow,
  onChange(code): void {
    // Saving what another tab has just sent could replace what it has typed since.
    if (code !== codeOf(menu.value)) saveDraft(menu.value, code);
    showDraftButtons();
  },
});

const isUnchanged = (): boolean => editor.code === SNIPPETS.get(menu.value);

function showDraftButtons(): void {
  setAvailable(restoreButton, !isUnchanged());
  byId('bring-back').hidden = draftSetAside(menu.value) === undefined;
}

/** Keeps the visitor's draft where "Earlier draft" finds it. */
function swapFor(code: string): void {
  if (!isUnchanged()) setAside(menu.value, editor.code);
  editor.replace(code);
  showDraftButtons();
}

function createTable({ rows: [headings, ...rows] }: TableView): HTMLElement {
  const table = createElement('table', { className: 'results' });
  const head = table.createTHead().insertRow();
  head.append(...headings.map((text) => createElement('th', { scope: 'col' }, text)));
  table.createTBody().append(...rows.map(([heading, ...cells]) => tableRow(heading, ...cells)));
  return createElement('div', { className: 'printed-table' }, table);
}

function createErrorBox({ message, line }: ErrorView): HTMLElement {
  const box = createElement(
    'div',
    { className: 'alert row', role: 'alert' },
    createElement('pre', {}, message),
  );
  if (line)
    box.prepend(
      createElement('button', { type: 'button', onclick: () => editor.selectLine(line) }, `Line ${line}`),
    );
  return box;
}

function render(view: View): HTMLElement {
  switch (view.kind) {
    case 'tensor':
      return createTensorFigure(view);
    case 'graph':
      return createGraphFigure(view);
    case 'error':
      return createErrorBox(view);
    case 'table':
      return createTable(view);
    case 'text':
      return createElement('pre', { className: 'printed' }, view.text);
  }
}

function showRunning(isRunning: boolean, status: string): void {
  if (!isRunning && document.activeElement === stopButton) runButton.focus();
  stopButton.disabled = !isRunning;
  setText('status', status);
}

/** A run that is under way gives way to the new one. */
async function run(isAskedFor: boolean): Promise<void> {
  if (!device) return;
  running?.abort();
  const own = (running = new AbortController());
  clearFailure();
  output.replaceChildren();
  showRunning(true, 'Running…');
  let status = 'Done';
  let scrollsUntil = Infinity;
  const showView = (place: number, view: View): void => {
    while (output.children.length <= place) output.append(createElement('div', { hidden: true }));
    const wasAtEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 2;
    output.children[place].replaceWith(render(view));
    // As in a terminal, lines push older ones up, unless the visitor has scrolled back. Figures are read from the top.
    if (view.kind === 'error' || (wasAtEnd && ['text', 'table'].includes(view.kind)))
      output.scrollTop = output.scrollHeight;
    if (isAskedFor && performance.now() < scrollsUntil) byId('results').scrollIntoView({ block: 'nearest' });
    scrollsUntil = Math.min(scrollsUntil, performance.now() + SCROLLING_MS);
    if (view.kind === 'error') status = 'Failed';
    if (view.kind === 'error' && stopButton.disabled) setText('status', status);
  };
  try {
    const milliseconds = await runCode({ code: editor.code, device }, showView, own.signal);
    if (milliseconds === undefined) status = 'Stopped';
    else if (status === 'Done') status += ` in ${formatCount(milliseconds)} ms`;
  } catch (error) {
    showFailure('The code could not be run', error);
    status = 'Failed';
  }
  if (running === own) showRunning(false, status);
}

function runAndShow(): void {
  void run(true);
}

/** A draft waits to be asked: it may be the endless loop that the visitor reloaded to escape. */
function runIfUnchanged(): void {
  if (isUnchanged()) return void run(false);
  running?.abort();
  running = undefined;
  output.replaceChildren();
  if (device) showRunning(false, 'Ready');
}

function open(name: string): void {
  menu.value = name;
  editor.open(codeOf(name));
  showDraftButtons();
}

menu.append(...[...SNIPPETS.keys()].map((name) => new Option(name)));
menu.addEventListener('change', () => {
  rememberOpened(menu.value);
  open(menu.value);
  runIfUnchanged();
});
onPress(runButton, runAndShow);
stopButton.addEventListener('click', () => running?.abort());
onPress(restoreButton, () => swapFor(SNIPPETS.get(menu.value)!));
onPress(byId('bring-back'), () => swapFor(draftSetAside(menu.value)!));
saved.onChange = () => {
  if (editor.code !== codeOf(menu.value)) editor.replace(codeOf(menu.value));
  showDraftButtons();
};

mountShell({
  example: 'playground',
  sources: { 'tensor-view.ts': tensorViewSource, 'graphs.ts': graphsSource, 'main.ts': runnerSource },
});
open(lastOpened());

try {
  // The page's engine only finds out which device the choice means. Each run starts its own.
  await startChosenDevice();
  ({ device } = await gw.init());
  await gw.shutdown();
  runButton.disabled = false;
  runIfUnchanged();
} catch (error) {
  showFailure(describeUnavailable(), error);
  setText('status', 'Unavailable');
}
