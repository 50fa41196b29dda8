// The page's states, and the buttons that move between them.

import { byId, setText } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import type { Corpus } from '../corpus.js';
import modelSource from '../model.ts?raw';
import trainingSource from '../training.ts?raw';
import writerSource from '../writer.ts?raw';
import * as dashboard from './dashboard.js';
import { writeWith } from './prompt-form.js';
import { Run } from './run.js';
import { EMBEDDED, onTextChoice } from './text-choice.js';

/** What the main button says in each state. */
const ACTIONS = {
  'Loading…': 'Train',
  Unavailable: 'Train',
  Ready: 'Train',
  Training: 'Pause',
  Paused: 'Resume',
  Stopped: 'Train anew',
  Done: 'Train anew',
};
type State = keyof typeof ACTIONS;

const [trainButton, stopButton] = ['train', 'stop'].map(byId<HTMLButtonElement>);

let state: State = 'Loading…';
let corpus = EMBEDDED;
let run: Run | undefined;
/** Changes of the device follow one another, and wait for the run that they end. */
let pending: Promise<unknown> = Promise.resolve();
let deviceChoices = 0;

const hasDevice = (): boolean => state !== 'Loading…' && state !== 'Unavailable';

function enter(next: State): void {
  state = next;
  setText('status', state);
  trainButton.textContent = ACTIONS[state];
  trainButton.disabled = !hasDevice();
  const canStop = state === 'Training' || state === 'Paused';
  if (!canStop && document.activeElement === stopButton) trainButton.focus();
  stopButton.disabled = !canStop;
  dashboard.showTensorCount();
}

function discardRun(): void {
  pending = Promise.all([pending, run?.dispose().then(dashboard.showTensorCount)]);
  run = undefined;
  writeWith(undefined);
  dashboard.clear();
}

async function trainAnew(): Promise<void> {
  discardRun();
  clearFailure();
  dashboard.startClock();
  const started = new Run(corpus, {
    onStep: (report) => run === started && dashboard.showStep(report),
    onEpoch: dashboard.showEpoch,
  });
  run = started;
  writeWith(started);
  setText('parameters', formatCount(started.parameterCount));
  enter('Training');
  try {
    await started.training;
    if (run === started) enter('Done');
  } catch (error) {
    if (run !== started) return;
    if ((error as Error).name !== 'AbortError') showFailure('Training failed', error);
    enter('Stopped');
  }
}

function useText(chosen: Corpus): void {
  corpus = chosen;
  discardRun();
  const { name, tokens, alphabet, opening } = corpus;
  setText(
    'text-summary',
    `${name}: ${formatCount(tokens.length)} characters, ${formatCount(alphabet.length)} different`,
  );
  byId<HTMLInputElement>('prompt').placeholder = opening;
  if (hasDevice()) enter('Ready');
}

function useChosenDevice(): void {
  discardRun();
  clearFailure();
  enter('Loading…');
  const choice = ++deviceChoices;
  pending = pending.then(startChosenDevice).then(
    () => choice === deviceChoices && enter('Ready'),
    (error) => {
      if (choice !== deviceChoices) return;
      showFailure(describeUnavailable(), error);
      enter('Unavailable');
    },
  );
}

trainButton.addEventListener('click', () => {
  if (state === 'Training') {
    run!.training.pause();
    enter('Paused');
  } else if (state === 'Paused') {
    dashboard.startClock();
    run!.training.resume();
    enter('Training');
  } else trainAnew().catch((error) => showFailure('Training did not start', error));
});
stopButton.addEventListener('click', () => run!.stop());

mountShell({
  example: 'gpt',
  sources: { 'model.ts': modelSource, 'training.ts': trainingSource, 'writer.ts': writerSource },
  // A reload would lose the visitor's text.
  onDeviceChoice: useChosenDevice,
});
onTextChoice(useText);
useText(EMBEDDED);
useChosenDevice();
