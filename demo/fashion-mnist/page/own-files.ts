// Takes the user's own idx files, and says what became of each.

import { byId, createElement } from '../../shared/dom.js';
import { onFiles } from '../../shared/file-drop.js';
import { formatCountOf } from '../../shared/format.js';
import type { Dataset } from '../dataset.js';
import { Collection } from '../files/collection.js';
import { readIdx } from '../files/idx.js';

const note = (text: string, tone: '' | 'good' | 'bad' = ''): HTMLElement =>
  createElement('li', { textContent: text, className: tone });

function showNotes(...notes: HTMLElement[]): void {
  byId('file-notes').replaceChildren(...notes);
  // A drop lands anywhere, and the notes are at the foot of the page.
  byId('file-notes').scrollIntoView({ block: 'nearest' });
}

function notesOn(collection: Collection): HTMLElement[] {
  const unpairedTone = collection.isMismatched ? 'bad' : '';
  return collection.files.map((file) =>
    note(collection.describe(file), collection.isPaired(file) ? 'good' : unpairedTone),
  );
}

/** Reads the files into the collection, and gives a note on each that was refused or replaced another. */
async function gather(collection: Collection, files: readonly File[]): Promise<HTMLElement[]> {
  const notes = [];
  for (const file of files) {
    showNotes(note(`Reading ${file.name}…`));
    try {
      const replaced = collection.add(await readIdx(file));
      if (!replaced) continue;
      const both = `both hold ${formatCountOf(replaced.count, replaced.kind)}`;
      notes.push(
        note(`${file.name} replaces ${replaced.name}: ${both}. Files are told apart by their counts.`),
      );
    } catch (error) {
      notes.push(note((error as Error).message, 'bad'));
    }
  }
  return notes;
}

/** Calls `use` each time that the files so far make a whole data set. */
export function onOwnDataset(use: (data: Dataset) => void): void {
  let collection = new Collection();
  let earlierDrops = Promise.resolve();

  async function take(files: readonly File[]): Promise<void> {
    const notes = [...(await gather(collection, files)), ...notesOn(collection)];
    const { dataset } = collection;
    if (dataset) {
      collection = new Collection();
      use(dataset);
      notes.push(note('Loaded.', 'good'));
    } else if (collection.files.length > 0) {
      notes.push(
        note('Add the rest: images and labels for training, and a smaller set of each for testing.'),
      );
    }
    showNotes(...notes);
  }

  onFiles([byId('file-input')], (files) => {
    earlierDrops = earlierDrops.then(() => take(files));
  });
}
