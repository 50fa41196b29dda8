// The pictures of one class, which it owns. Each is a button that removes it, and all are one tab stop.

import * as gw from 'gradwire';
import { createElement } from '../../shared/dom.js';

export class Thumbnails {
  readonly #strip: HTMLElement;
  readonly #onChange: () => void;
  readonly #pictures = new Map<HTMLElement, gw.Tensor>();

  constructor(strip: HTMLElement, onChange: () => void) {
    this.#strip = strip;
    this.#onChange = onChange;
    strip.addEventListener('keydown', (event) => {
      const { previousElementSibling, nextElementSibling } = event.target as HTMLElement;
      const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      this.#makeTabStop(next as HTMLElement).focus();
    });
  }

  get pictures(): gw.Tensor[] {
    return [...this.#pictures.values()];
  }

  async add(picture: gw.Tensor, name: string): Promise<void> {
    const canvas = createElement('canvas');
    const label = `Remove ${name}`;
    const button = createElement('button', { type: 'button', title: label, ariaLabel: label }, canvas);
    button.addEventListener('click', () => this.#remove(button));
    this.#pictures.set(button, picture);
    this.#strip.prepend(this.#makeTabStop(button));
    this.#onChange();
    await gw.browser.draw(picture, canvas);
  }

  clear(): void {
    gw.dispose(this.pictures);
    this.#pictures.clear();
    this.#strip.replaceChildren();
    this.#onChange();
  }

  #remove(button: HTMLElement): void {
    const neighbour = button.nextElementSibling ?? button.previousElementSibling;
    if (neighbour) this.#makeTabStop(neighbour as HTMLElement).focus();
    this.#pictures.get(button)!.dispose();
    this.#pictures.delete(button);
    button.remove();
    this.#onChange();
  }

  #makeTabStop(stop: HTMLElement): HTMLElement {
    for (const button of this.#pictures.keys()) button.tabIndex = button === stop ? 0 : -1;
    return stop;
  }
}
