export const byId = <E extends HTMLElement = HTMLElement>(id: string): E => document.getElementById(id) as E;

export function setText(id: string, text: string): void {
  byId(id).textContent = text;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties?: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** For a live region, whose text a screen reader would repeat if it were set again. */
export function announce(id: string, text: string): void {
  if (byId(id).textContent !== text) setText(id, text);
}

/** Disabling the button that has the focus would send a keyboard back to the top of the page. */
export function setAvailable(button: HTMLElement, isAvailable: boolean): void {
  button.ariaDisabled = isAvailable ? null : 'true';
}

/** Ignores a button that is not available, and the second half of a double click, which would stop what the first began. */
export function onPress(button: HTMLElement, act: () => unknown): void {
  button.addEventListener('click', (event) => {
    event.preventDefault();
    if (event.detail < 2 && !button.ariaDisabled) act();
  });
}

export const tableRow = (heading: Node | string, ...cells: (Node | string)[]): HTMLElement =>
  createElement(
    'tr',
    {},
    createElement('th', { scope: 'row' }, heading),
    ...cells.map((cell) => (cell ? createElement('td', {}, cell) : createElement('td'))),
  );

export function download(name: string, contents: BlobPart): void {
  const href = URL.createObjectURL(new Blob([contents]));
  createElement('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}
