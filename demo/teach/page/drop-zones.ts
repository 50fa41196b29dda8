// Here it matters where a file is dropped: on a class, or on the place to try one.

import { carriesFiles, filesOf, onPick } from '../../shared/file-drop.js';

/** Calls `take` with the files that are dropped on `zone`, and not on a zone inside it. */
export function onDrop(zone: HTMLElement, take: (files: File[]) => void): void {
  const claim = (event: DragEvent): boolean => {
    if (event.defaultPrevented || !carriesFiles(event)) return false;
    event.preventDefault();
    return true;
  };
  zone.addEventListener('dragover', (event) => zone.classList.toggle('dropping', claim(event)));
  zone.addEventListener('dragleave', () => zone.classList.remove('dropping'));
  zone.addEventListener('drop', (event) => {
    zone.classList.remove('dropping');
    if (claim(event)) void filesOf(event).then(take);
  });
}

/** The same, and with those that are picked with the zone's file input. */
export function onDropOrPick(zone: HTMLElement, take: (files: File[]) => void): void {
  onDrop(zone, take);
  onPick(zone.querySelector<HTMLInputElement>('input[type=file]')!, take);
}
