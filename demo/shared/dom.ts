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

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text]));
  createElement('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}
