// The form that has the model continue a prompt.

import { byId, createElement, onPress, setText } from '../../shared/dom.js';
import { formatCount, formatCountOf } from '../../shared/format.js';
import { showTensorCount } from './dashboard.js';
import type { Run } from './run.js';

const [prompt, temperature, length] = ['prompt', 'temperature', 'length'].map(byId<HTMLInputElement>);
const button = byId<HTMLButtonElement>('write');
const output = byId('continuation');

let run: Run | undefined;
let writing: AbortController | undefined;

async function write(from: Run, signal: AbortSignal): Promise<void> {
  const start = prompt.value || from.corpus.opening;
  const began = performance.now();
  const written = new Text();
  let count = 0;
  for await (const stretch of from.write(start, length.valueAsNumber, temperature.valueAsNumber)) {
    if (signal.aborted) return;
    // The last text stays until there is a new one, so a refused prompt costs nothing.
    if (count === 0) output.replaceChildren(createElement('b', {}, start), written);
    written.appendData(stretch);
    output.scrollTop = output.scrollHeight;
    count += [...stretch].length;
    const speed = (1000 * count) / (performance.now() - began);
    setText('writing-speed', `${formatCountOf(count, 'tokens')}, ${formatCount(speed)} a second`);
  }
}

async function toggleWriting(): Promise<void> {
  if (writing) return writing.abort();
  writing = new AbortController();
  [button.textContent, output.ariaBusy] = ['Stop writing', 'true'];
  // Stopping needs none of the fields.
  button.formNoValidate = true;
  setText('prompt-problem', '');
  try {
    await write(run!, writing.signal);
  } catch (error) {
    if (!writing.signal.aborted) setText('prompt-problem', (error as Error).message);
  }
  writing = undefined;
  [button.textContent, output.ariaBusy] = ['Write', 'false'];
  button.formNoValidate = false;
  showTensorCount();
}

/** What a model wrote goes with it. Without a run, the form waits for one. */
export function writeWith(next: Run | undefined): void {
  writing?.abort();
  run = next;
  button.disabled = !next;
  for (const id of ['continuation', 'writing-speed', 'prompt-problem']) setText(id, '');
}

temperature.addEventListener('input', () =>
  setText('temperature-value', temperature.valueAsNumber.toFixed(1)),
);
onPress(button, () => button.form!.requestSubmit(button));
byId('prompt-form').addEventListener('submit', (event) => {
  event.preventDefault();
  void toggleWriting();
});
