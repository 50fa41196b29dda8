// Joins the editor, the runner and the output.

import * as gw from 'gradwire';
import { byId, createElement, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import type { ErrorView, View } from '../messages.js';
import graphsSource from '../runner/graphs.ts?raw';
import runnerSource from '../runner/main.ts?raw';
import tensorViewSource from '../runner/tensor-view.ts?raw';
import { codeOf, lastOpened, rememberOpened, saveDraft, SNIPPETS } from './drafts.js';
import { Editor } from './editor.js';
import { createGraphFigure } from './graph-figure.js';
import { runCode } from './runner.js';
import { createTensorFigure } from './tensor-figure.js';

const [runButton, stopButton, restoreButton] = ['run', 'stop', 'restore'].map(byId<HTMLButtonElement>);
const menu = byId<HTMLSelectElement>('snippet');
const output = byId('output');

let device: gw.DeviceName | undefined;
let running: AbortController | undefined;

const editor = new Editor(byId('editor'), {
  onRun: () => void run(),
  onChange(code): void {
    byId('unsaved').hidden = saveDraft(menu.value, code);
    restoreButton.disabled = isUnchanged();
  },
});

const isUnchanged = (): boolean => editor.code === SNIPPETS.get(menu.value);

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
async function run(): Promise<void> {
  if (!device) return;
  running?.abort();
  const own = (running = new AbortController());
  clearFailure();
  output.replaceChildren();
  showRunning(true, 'Running…');
  let status = 'Done';
  const showView = (place: number, view: View): void => {
    while (output.children.length <= place) output.append(createElement('div', { hidden: true }));
    output.children[place].replaceWith(render(view));
    if (view.kind === 'error') status = 'Failed';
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

/** A draft waits to be asked: it may be the endless loop that the visitor reloaded to escape. */
function runIfUnchanged(): void {
  if (isUnchanged()) return void run();
  running?.abort();
  running = undefined;
  output.replaceChildren();
  if (device) showRunning(false, 'Ready');
}

function open(name: string): void {
  menu.value = name;
  editor.open(codeOf(name));
  restoreButton.disabled = isUnchanged();
}

menu.append(...[...SNIPPETS.keys()].map((name) => new Option(name)));
menu.addEventListener('change', () => {
  rememberOpened(menu.value);
  open(menu.value);
  runIfUnchanged();
});
runButton.addEventListener('click', () => void run());
stopButton.addEventListener('click', () => running?.abort());
restoreButton.addEventListener('click', () => editor.replace(SNIPPETS.get(menu.value)!));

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
