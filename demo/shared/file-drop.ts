export const carriesFiles = (event: DragEvent): boolean =>
  event.dataTransfer?.types.includes('Files') ?? false;

export function onPick(input: HTMLInputElement, take: (files: File[]) => void): void {
  input.addEventListener('change', () => {
    take([...input.files!]);
    // Otherwise picking the same file again would not count as a change.
    input.value = '';
  });
}

/** Calls `take` with the files that are dropped anywhere on the page, or picked with the input. */
export function onFiles(input: HTMLInputElement, take: (files: File[]) => void): void {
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
    take([...event.dataTransfer!.files]);
  });
  onPick(input, take);
}
