// The pictures of one class. Each is a button that removes it, and all are one tab stop.

import { createElement, onPress } from '../../shared/dom.js';
import type { Pixels } from '../pictures.js';
import { paint } from './painting.js';

export interface Picture {
  readonly id: string;
  readonly name: string;
  readonly pixels: Pixels;
}

export class Thumbnails {
  readonly #strip: HTMLElement;
  readonly #onRemove: () => void;
  readonly #pictures = new Map<HTMLElement, Picture>();

  constructor(strip: HTMLElement, onRemove: () => void) {
    this.#strip = strip;
    this.#onRemove = onRemove;
    strip.addEventListener('keydown', (event) => {
      const { previousElementSibling, nextElementSibling } = event.target as HTMLElement;
      const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      this.#makeTabStop(next as HTMLElement).focus();
    });
  }

  get pictures(): Picture[] {
    return [...this.#pictures.values()];
  }

  add(picture: Picture): void {
    const canvas = paint(createElement('canvas'), picture.pixels);
    const label = `Remove ${picture.name}`;
    const button = createElement('button', { type: 'button', title: label, ariaLabel: label }, canvas);
    onPress(button, () => this.#remove(button));
    this.#pictures.set(button, picture);
    this.#strip.prepend(this.#makeTabStop(button));
  }

  replaceAll(pictures: readonly Picture[]): void {
    this.#pictures.clear();
    this.#strip.replaceChildren();
    for (const picture of pictures) this.add(picture);
  }

  #remove(button: HTMLElement): void {
    const neighbour = button.nextElementSibling ?? button.previousElementSibling;
    if (neighbour) this.#makeTabStop(neighbour as HTMLElement).focus();
    this.#pictures.delete(button);
    button.remove();
    this.#onRemove();
  }

  #makeTabStop(stop: HTMLElement): HTMLElement {
    for (const button of this.#pictures.keys()) button.tabIndex = button === stop ? 0 : -1;
    return stop;
  }
}
