// One class: its name, its pictures, and the ways to add to them.

import type * as gw from 'gradwire';
import { byId, createElement } from '../../shared/dom.js';
import { showFailure } from '../../shared/shell.js';
import type { Camera } from './camera.js';
import { onDropOrPick } from './drop-zones.js';
import { onHold } from './hold.js';
import { openImage } from './image-file.js';
import { MAX_NAME_LENGTH, MAX_PICTURES } from './limits.js';
import { Thumbnails } from './thumbnails.js';

export interface ClassEvents {
  readonly onPictures: () => void;
  readonly onRename: () => void;
  readonly onRemove: () => void;
}

const reportFailure = (error: unknown): void => showFailure('The picture could not be added', error);

export class ClassCard {
  readonly element = byId<HTMLTemplateElement>('class-card').content.firstElementChild!.cloneNode(
    true,
  ) as HTMLElement;
  readonly #nameInput = this.#part<HTMLInputElement>('.name');
  readonly #thumbnails: Thumbnails;
  readonly #camera: Camera;
  /** Files are read one at a time, however many drops overlap. */
  #reading = Promise.resolve();

  constructor(defaultName: string, camera: Camera, { onPictures, onRename, onRemove }: ClassEvents) {
    this.#camera = camera;
    this.#thumbnails = new Thumbnails(this.#part('.thumbnails'), onPictures);
    Object.assign(this.#nameInput, {
      placeholder: defaultName,
      maxLength: MAX_NAME_LENGTH,
      oninput: onRename,
    });
    onHold(this.#part('.record'), () => this.#record().catch(reportFailure));
    onDropOrPick(this.element, (files) => {
      this.#reading = this.#reading.then(() => this.#addFiles(files)).catch(reportFailure);
    });
    this.#part('.clear').onclick = () => this.clear();
    this.#part('.remove').onclick = onRemove;
  }

  get name(): string {
    return this.#nameInput.value.trim() || this.#nameInput.placeholder;
  }

  get pictures(): gw.Tensor[] {
    return this.#thumbnails.pictures;
  }

  get #isFull(): boolean {
    return this.pictures.length >= MAX_PICTURES;
  }

  focus(): void {
    this.#nameInput.focus();
  }

  clear(): void {
    this.#part('.notes').replaceChildren();
    this.#thumbnails.clear();
  }

  refresh(isRemovable: boolean): void {
    const { length } = this.pictures;
    this.element.ariaLabel = this.name;
    this.#part('.count').textContent = `${length} of ${MAX_PICTURES}`;
    this.#part<HTMLButtonElement>('.record').disabled = !this.#camera.isOn || this.#isFull;
    this.#part<HTMLButtonElement>('.clear').disabled = length === 0;
    this.#part<HTMLButtonElement>('.remove').disabled = !isRemovable;
  }

  async #record(): Promise<void> {
    const picture = this.#camera.capture();
    if (picture) await this.#add(picture, 'this frame');
  }

  async #addFiles(files: File[]): Promise<void> {
    const notes = this.#part('.notes');
    const refuse = (text: string): void => notes.append(createElement('li', { className: 'bad' }, text));
    notes.replaceChildren();
    for (const [index, file] of files.entries()) {
      if (!this.element.isConnected) return;
      if (this.#isFull) {
        const others = files.length - index - 1;
        const subject = others > 0 ? `“${file.name}” and ${others} more are` : `“${file.name}” is`;
        return refuse(`${subject} left out: a class holds ${MAX_PICTURES} pictures.`);
      }
      const picture = await openImage(file);
      if (typeof picture === 'string') refuse(picture);
      else await this.#add(picture, file.name);
    }
  }

  /** The class may have been filled or removed while a file was read. */
  async #add(picture: gw.Tensor, name: string): Promise<void> {
    if (this.#isFull || !this.element.isConnected) picture.dispose();
    else await this.#thumbnails.add(picture, name);
  }

  #part<E extends HTMLElement = HTMLElement>(selector: string): E {
    return this.element.querySelector<E>(selector)!;
  }
}
