import { fromEvent, type FileWithPath } from 'file-selector';

/** Files by their paths, which `gradwire/io` takes as a source. */
export type Folder = Record<string, File>;

export const carriesFiles = (event: DragEvent): boolean =>
  event.dataTransfer?.types.includes('Files') ?? false;

/** A file that came out of a dropped or picked folder has its path there. */
export const folderOf = (files: readonly (File & Partial<FileWithPath>)[]): Folder =>
  Object.fromEntries(files.map((file) => [(file.path ?? file.name).replace(/^\.?\//, ''), file]));

/** The name of a folder, or the names of a few files. */
export function nameOfFolder(folder: Folder): string {
  const names = [...new Set(Object.keys(folder).map((path) => path.split('/')[0]))];
  return names.slice(0, 3).join(', ') + (names.length > 3 ? '…' : '');
}

export const sizeOfFolder = (folder: Folder): number =>
  Object.values(folder).reduce((bytes, { size }) => bytes + size, 0);

/** The files of a drop or of an input, with those inside any folders. */
export const filesOf = (event: Event): Promise<File[]> => fromEvent(event) as Promise<File[]>;

export function onPick(input: HTMLInputElement, take: (files: File[]) => void): void {
  input.addEventListener('change', (event) => {
    void filesOf(event).then(take);
    // Otherwise picking the same file again would not count as a change.
    input.value = '';
  });
}

/** Calls `take` with the files that are dropped anywhere on the page, or picked with one of the inputs. */
export function onFiles(inputs: HTMLInputElement[], take: (files: File[]) => void): void {
  const { classList } = document.body;

  addEventListener('dragover', (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    classList.add('dragging');
  });
  addEventListener('dragleave', () => classList.remove('dragging'));
  addEventListener('drop', (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    classList.remove('dragging');
    void filesOf(event).then(take);
  });
  for (const input of inputs) onPick(input, take);
}
