// The page's states, and the buttons that move between them.

import { byId, onPress, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { inTurn } from '../../shared/turns.js';
import type { Corpus } from '../corpus.js';
import modelSource from '../model.ts?raw';
import trainingSource from '../training.ts?raw';
import writerSource from '../writer.ts?raw';
import * as dashboard from './dashboard.js';
import { writeWith } from './prompt-form.js';
import { Run, saveNameOf } from './run.js';
import { saved } from './saved.js';
import { onTextChoice, savedText } from './text-choice.js';

/** What the main button says in each state. */
const ACTIONS = {
  'Loading…': 'Train',
  Unavailable: 'Train',
  Ready: 'Train',
  Training: 'Pause',
  'Pausing…': 'Resume',
  Paused: 'Resume',
  Stopped: 'Train anew',
  Done: 'Train anew',
};
type State = keyof typeof ACTIONS;

const [trainButton, stopButton] = ['train', 'stop'].map(byId<HTMLButtonElement>);

let state: State = 'Loading…';
let corpus = await savedText();
let run: Run | undefined;

function enter(next: State): void {
  state = next;
  setText('status', state);
  trainButton.textContent = ACTIONS[state];
  trainButton.disabled = state === 'Loading…' || state === 'Unavailable';
  const canStop = state === 'Training' || state === 'Pausing…' || state === 'Paused';
  if (!canStop && document.activeElement === stopButton) trainButton.focus();
  stopButton.disabled = !canStop;
  dashboard.showTensorCount();
}

function use(next: Run | undefined): void {
  run?.dispose();
  run = next;
  writeWith(next);
  if (next) setText('parameters', formatCount(next.parameterCount));
  else dashboard.clear();
}

/** The last of the visitor's requests gives the state to rest in. */
function request(meanwhile: State, work: (superseded: AbortSignal) => Promise<State | void>): void {
  enter(meanwhile);
  void inTurn(async (signal) => {
    const next = await work(signal).catch((error): State => {
      showFailure('Training failed', error);
      return 'Stopped';
    });
    if (!signal.aborted) enter(next ?? run?.state ?? 'Ready');
  });
}

/** Starts the chosen device, and shows the saved run of the text if there is one. */
async function open(): Promise<State | void> {
  use(undefined);
  clearFailure();
  const { name, tokens, alphabet, opening } = corpus;
  const counts = `${formatCount(tokens.length)} characters, ${formatCount(alphabet.length)} different`;
  setText('text-summary', `${name}: ${counts}`);
  byId<HTMLInputElement>('prompt').placeholder = opening;
  try {
    await startChosenDevice();
  } catch (error) {
    showFailure(describeUnavailable(), error);
    return 'Unavailable';
  }
  const found = new Run(corpus);
  const isRestored = await found
    .restore()
    .catch((error) => showFailure('The saved run cannot be used, so training will start afresh', error));
  if (isRestored) use(found);
  else found.dispose();
}

const reopen = (): void => request('Loading…', open);

function useText(chosen: Corpus): void {
  if (chosen.name === corpus.name && saveNameOf(chosen) === saveNameOf(corpus)) return;
  corpus = chosen;
  reopen();
}

function train(isAnew: boolean): void {
  clearFailure();
  request('Training', async (superseded) => {
    if (superseded.aborted) return;
    if (isAnew) use(undefined);
    else if (saved.isStale(saveNameOf(corpus))) await open();
    if (!run) use(new Run(corpus));
    if (run!.state === 'Paused') await run!.train(superseded);
  });
}

onPress(trainButton, () => {
  if (state === 'Training') request('Pausing…', async () => {});
  else train(ACTIONS[state] === 'Train anew');
});
onPress(stopButton, () => request('Pausing…', async () => run?.stop()));

mountShell({
  example: 'gpt',
  sources: { 'model.ts': modelSource, 'training.ts': trainingSource, 'writer.ts': writerSource },
  reopen,
  isFitting: () => state === 'Training',
});
onTextChoice(useText);
saved.onChange = (name) => {
  if (name === 'text') void savedText().then(useText);
  else if (name === saveNameOf(corpus)) reopen();
};
reopen();
