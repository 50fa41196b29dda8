// The choice of a text: the embedded one, a pasted one, or a file.

import { byId, createElement } from '../../shared/dom.js';
import { onFiles } from '../../shared/file-drop.js';
import { formatMegabytes } from '../../shared/format.js';
import alice from '../alice.txt?raw';
import { Corpus, LARGEST_FILE_BYTES } from '../corpus.js';

export const EMBEDDED = new Corpus('Alice’s Adventures in Wonderland', alice);

function textOf(files: File[]): Promise<string> {
  if (files.length > 1) throw new Error('Give one file at a time.');
  const [file] = files;
  if (file.size > LARGEST_FILE_BYTES)
    throw new Error(
      `It has ${formatMegabytes(file.size)}, and the limit is ${formatMegabytes(LARGEST_FILE_BYTES)}.`,
    );
  // Unlike `file.text()`, a FileReader heeds the BOM of UTF-16.
  const reader = new FileReader();
  reader.readAsText(file);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
  });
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
      take(new Corpus(name, await read()));
      showNote('good', `${name} is ready to train on.`);
    } catch (error) {
      showNote('bad', `${name} was not used. ${(error as Error).message}`);
    }
  }

  const pasted = byId<HTMLTextAreaElement>('own-text');
  byId('use-pasted').addEventListener('click', () => void offer('Your text', () => pasted.value));
  byId('use-embedded').addEventListener('click', () => void offer(EMBEDDED.name, () => alice));
  onFiles(byId('file-input'), (files) => {
    if (files.length > 0) void offer(files.map(({ name }) => name).join(', '), () => textOf(files));
  });
}
