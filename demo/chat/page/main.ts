// The page does one thing at a time with its model. This file has the buttons that start and stop each.

import * as gw from 'gradwire';
import type { LanguageModel } from 'gradwire/text';
import { byId, onPress, setAvailable, setText } from '../../shared/dom.js';
import { folderOf, onFiles, onPick } from '../../shared/file-drop.js';
import { formatCount, formatMegabytes } from '../../shared/format.js';
import {
  clearFailure,
  describeUnavailable,
  mountShell,
  showFailure,
  startChosenDevice,
} from '../../shared/shell.js';
import { interrupt, inTurn, isLatest } from '../../shared/turns.js';
import { openModel, servedUrl } from '../loading.js';
import loadingSource from '../loading.ts?raw';
import repliesSource from '../replies.ts?raw';
import tuningSource from '../tuning.ts?raw';
import { Adapter } from './adapter.js';
import { clearChat, send, showChat, showDraft } from './conversation.js';
import { addExampleFile, showExamples, wholeExamples } from './example-list.js';
import {
  ALICE,
  choiceOfFolder,
  choiceOfUrl,
  savedChoice,
  showCache,
  sourceOf,
  type Choice,
} from './model-choice.js';
import { saved } from './saved.js';

type Activity = 'Loading…' | 'Replying…' | 'Fine-tuning…' | 'Comparing…';

const COMPARED_EXAMPLES = 3;

let activity: Activity | undefined;
let choice = await savedChoice();
let open: { model: LanguageModel; adapter: Adapter } | undefined;

function showActivity(): void {
  const isFree = open !== undefined && !activity;
  setText('status', activity ?? (open ? 'Ready' : 'No model is open'));
  byId('loading').hidden = activity !== 'Loading…';
  for (const [id, title, own] of [
    ['send', 'Send', 'Replying…'],
    ['tune', 'Fine-tune', 'Fine-tuning…'],
    ['compare', 'Compare', 'Comparing…'],
  ]) {
    setText(id, activity === own ? 'Stop' : title);
    setAvailable(byId(id), activity === own || (isFree && (id !== 'compare' || open!.adapter.exists)));
  }
  setAvailable(byId('new-chat'), isFree);
  for (const id of ['download', 'forget']) setAvailable(byId(id), isFree && open!.adapter.exists);
}

/** A failure is shown in the element `problemId`. */
function request(what: Activity, problemId: string, work: (stopped: AbortSignal) => Promise<unknown>): void {
  activity = what;
  setText(problemId, '');
  showActivity();
  void inTurn(async (signal) => {
    await work(signal).catch((error: Error) => signal.aborted || setText(problemId, error.message));
    if (!isLatest(signal)) return;
    activity = undefined;
    showActivity();
  });
}

function showProgress(done: number, total: number): void {
  byId<HTMLProgressElement>('progress').value = total && done / total;
  setText('progress-text', total ? `${formatMegabytes(done)} of ${formatMegabytes(total)}` : '');
}

/** Two large models may not fit, so the old one is freed first. */
async function load(next: Choice, signal: AbortSignal): Promise<void> {
  open?.model.dispose();
  open = undefined;
  showProgress(0, 0);
  await startChosenDevice().catch((error) =>
    Promise.reject((showFailure(describeUnavailable(), error), error)),
  );
  const model = await openModel(await sourceOf(next), (await gw.init()).device, signal, showProgress);
  const { name, layers, contextLength } = model.architecture;
  const weights = [...new Set(Object.values(model.parameters()))].reduce((sum, { size }) => sum + size, 0);
  setText('model-name', next.name);
  setText(
    'model-facts',
    `${formatCount(weights)} weights, ${layers} layers of type ${name}, ${formatCount(contextLength)} tokens of context`,
  );
  byId('expectations').hidden = next.source !== undefined;
  byId('use-alice').hidden = next.source === undefined;
  [choice, open] = [next, { model, adapter: new Adapter(model, next.id) }];
  showChat(choice.id);
  await open.adapter.restore().catch((error) => showFailure('The saved adapter cannot be used', error));
}

function reopen(): void {
  clearFailure();
  request('Loading…', 'model-problem', (signal) =>
    load(choice, signal).finally(() => {
      if (!open) byId('use-alice').hidden = false;
      return showCache();
    }),
  );
}

const restoreAdapter = (): void => request('Loading…', 'tuning-problem', async () => open?.adapter.restore());

/** A model that does not open, or is cancelled, leaves the page with the one that it had. */
function choose(next: Choice): void {
  request('Loading…', 'model-problem', async (signal) => {
    try {
      await load(next, signal);
      await saved.replaceValue('model', next);
      await showCache();
    } catch (error) {
      if (!isLatest(signal)) return;
      const wasCancelled = signal.aborted;
      reopen();
      if (!wasCancelled) setText('model-problem', `${next.name} was not opened. ${(error as Error).message}`);
    }
  });
}

function fineTune(): void {
  const epochs = byId<HTMLInputElement>('epochs');
  if (!epochs.reportValidity()) return;
  request('Fine-tuning…', 'tuning-problem', async (signal) => {
    const examples = wholeExamples();
    await open!.adapter.train(examples, epochs.valueAsNumber, signal);
    for (const { prompt } of examples.slice(0, COMPARED_EXAMPLES).reverse())
      if (!signal.aborted) await open!.adapter.compare(prompt, signal);
  });
}

function compare(): void {
  const field = byId<HTMLInputElement>('trial');
  if (field.reportValidity())
    request('Comparing…', 'comparing-problem', (signal) => open!.adapter.compare(field.value, signal));
}

/** The button stops its work while that runs. Enter in `field` starts it. */
function onStart(id: string, start: () => void, field?: string): void {
  onPress(byId(id), () => (activity ? interrupt() : start()));
  if (!field) return;
  byId(field).addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!activity && !byId(id).ariaDisabled) start();
  });
}

onStart(
  'send',
  () => request('Replying…', 'chat-problem', (signal) => send(open!.model, choice.id, signal)),
  'message',
);
onStart('tune', fineTune);
onStart('compare', compare, 'trial');
onPress(byId('new-chat'), () => clearChat(choice.id));
onPress(byId('download'), () => open!.adapter.download());
onPress(byId('forget'), () => saved.replaceValue(open!.adapter.name, undefined).then(restoreAdapter));
onPress(byId('cancel'), () => (byId('url').focus(), interrupt()));
onPress(byId('use-alice'), () => (byId('url').focus(), choose(ALICE)));
byId('url-form').addEventListener('submit', (event) => {
  event.preventDefault();
  choose(choiceOfUrl(servedUrl(byId<HTMLInputElement>('url').value)));
});
onPick(byId('example-file'), (files) => files.forEach((file) => void addExampleFile(file)));
onFiles(['model-file', 'model-folder'].map(byId<HTMLInputElement>), (files) => {
  const areExamples = files.every(
    ({ name }) => /\.(jsonl?|csv|tsv|txt)$/i.test(name) && name !== 'config.json',
  );
  if (areExamples) for (const file of files) void addExampleFile(file);
  else choose(choiceOfFolder(folderOf(files)));
});

// Each tab keeps the model that it has open, and follows the work on it.
saved.onChange = (name) => {
  if (name === 'examples') showExamples();
  else if (name === 'model') void showCache();
  else if (name === open?.adapter.name) restoreAdapter();
  else if (activity !== 'Replying…') (name === 'draft' ? showDraft : showChat)(choice.id);
};

mountShell({
  example: 'chat',
  sources: { 'tuning.ts': tuningSource, 'replies.ts': repliesSource, 'loading.ts': loadingSource },
  reopen,
});
showDraft();
showExamples();
reopen();
