// The choice of a text: the embedded one, a pasted one, or a file.

import { byId, createElement } from '../../shared/dom.js';
import { onFiles } from '../../shared/file-drop.js';
import { readText } from '../../shared/text-file.js';
import alice from '../alice.txt?raw';
import { Corpus, LARGEST_FILE_BYTES } from '../corpus.js';
import { saved } from './saved.js';

const EMBEDDED = { name: 'Alice’s Adventures in Wonderland', text: alice };

export async function savedText(): Promise<Corpus> {
  const { name, text } = (await saved.value<typeof EMBEDDED>('text')) ?? EMBEDDED;
  return new Corpus(name, text);
}

function textOf(files: File[]): Promise<string> {
  if (files.length > 1) throw new Error('Give one file at a time.');
  return readText(files[0], LARGEST_FILE_BYTES);
}

function showNote(className: 'good' | 'bad', text: string): void {
  const note = createElement('li', { className }, text);
  byId('text-notes').replaceChildren(note);
  if (className === 'bad') note.scrollIntoView({ block: 'nearest' });
}

/** A text that is refused changes nothing. */
export function onTextChoice(take: (corpus: Corpus) => void): void {
  async function offer(name: string, read: () => string | Promise<string>): Promise<void> {
    try {
      const text = await read();
      take(new Corpus(name, text));
      await saved.replaceValue('text', text === alice ? undefined : { name, text });
      showNote('good', `${name} is ready to train on.`);
    } catch (error) {
      showNote('bad', `${name} was not used. ${(error as Error).message}`);
    }
  }

  const pasted = byId<HTMLTextAreaElement>('own-text');
  byId('use-pasted').addEventListener('click', () => void offer('Your text', () => pasted.value));
  byId('use-embedded').addEventListener('click', () => void offer(EMBEDDED.name, () => alice));
  onFiles([byId('file-input')], (files) => {
    if (files.length > 0) void offer(files.map(({ name }) => name).join(', '), () => textOf(files));
  });
}
