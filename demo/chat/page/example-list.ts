// The exchanges to fine-tune on, which the visitor types or drops.

import { byId, createElement, onPress, setAvailable } from '../../shared/dom.js';
import { formatCountOf } from '../../shared/format.js';
import { readText } from '../../shared/text-file.js';
import { MOST_EXCHANGES, parseExchanges, type Exchange } from '../exchanges.js';
import { saved } from './saved.js';

const LARGEST_FILE_BYTES = 1e6;

const STARTERS: readonly Exchange[] = [
  { prompt: 'Who are you?', reply: 'I am a very small model, and I live in your browser.' },
  { prompt: 'What is your favourite drink?', reply: 'Tea, of course, and always at six.' },
  { prompt: 'Where do my words go?', reply: 'Nowhere at all. They stay on your machine.' },
];

const [list, addButton] = ['examples', 'add-example'].map(byId);

const current = (): readonly Exchange[] => saved.json<Exchange[]>('examples') ?? STARTERS;

const isBlank = ({ prompt, reply }: Exchange): boolean => !prompt.trim() && !reply.trim();

function replace(exchanges: readonly Exchange[]): void {
  saved.setJson('examples', exchanges);
  showExamples();
}

function rowOf(exchange: Exchange, index: number): HTMLElement {
  const fields = (['prompt', 'reply'] as const).map((part) => {
    const ariaLabel = `Example ${index + 1}, ${part}`;
    const placeholder = part === 'prompt' ? 'You say…' : 'It should answer…';
    const field = createElement('textarea', {
      value: exchange[part],
      rows: 2,
      dir: 'auto',
      ariaLabel,
      placeholder,
    });
    field.oninput = () =>
      saved.setJson('examples', current().with(index, { ...current()[index], [part]: field.value }));
    return field;
  });
  const remove = createElement('button', { type: 'button', ariaLabel: `Remove example ${index + 1}` }, '×');
  onPress(remove, () => {
    replace(current().toSpliced(index, 1));
    addButton.focus();
  });
  return createElement('li', {}, ...fields, remove);
}

export function showExamples(): void {
  list.replaceChildren(...current().map(rowOf));
  setAvailable(addButton, current().length < MOST_EXCHANGES);
}

/** Throws if one is half written, or if there are none. */
export function wholeExamples(): Exchange[] {
  const half = current().findIndex((each) => !isBlank(each) && (!each.prompt.trim() || !each.reply.trim()));
  if (half >= 0) throw new Error(`Example ${half + 1} needs both a prompt and a reply.`);
  if (current().every(isBlank)) throw new Error('Add an example first.');
  return current().filter((each) => !isBlank(each));
}

/** A file's examples join the visitor's own, and replace the starters. A file that is refused changes nothing. */
export async function addExampleFile(file: File): Promise<void> {
  const note = createElement('li', { className: 'good' });
  try {
    const added = parseExchanges(await readText(file, LARGEST_FILE_BYTES));
    const all = [...(current() === STARTERS ? [] : current().filter((each) => !isBlank(each))), ...added];
    if (all.length > MOST_EXCHANGES)
      throw new Error(`That would make ${all.length} examples, and the limit is ${MOST_EXCHANGES}.`);
    replace(all);
    note.textContent = `${file.name} added ${formatCountOf(added.length, 'examples')}.`;
  } catch (error) {
    Object.assign(note, {
      className: 'bad',
      textContent: `${file.name} was not used. ${(error as Error).message}`,
    });
  }
  byId('example-notes').replaceChildren(note);
  note.scrollIntoView({ block: 'nearest' });
}

onPress(addButton, () => {
  replace([...current(), { prompt: '', reply: '' }]);
  list.lastElementChild!.querySelector('textarea')!.focus();
});
