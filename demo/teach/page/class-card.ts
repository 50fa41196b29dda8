// One class: its name, its pictures, and the ways to add to them.

import { byId, createElement, onPress } from '../../shared/dom.js';
import { openImage } from '../../shared/image-file.js';
import { showFailure } from '../../shared/shell.js';
import { capture, type Pixels } from '../pictures.js';
import type { Camera } from './camera.js';
import { onDropOrPick } from './drop-zones.js';
import { onHold } from './hold.js';
import { MAX_NAME_LENGTH, MAX_PICTURES } from './limits.js';
import { cropFigure } from './painting.js';
import { newId, saved } from './saved.js';
import { Thumbnails, type Picture } from './thumbnails.js';

export interface ClassName {
  readonly id: string;
  /** What the visitor typed, which may be nothing. */
  readonly typed: string;
  readonly defaultName: string;
}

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
  readonly #onPictures: () => void;
  /** Files are read one at a time, however many drops overlap. */
  #reading = Promise.resolve();
  #imports = 0;
  #clearing = new AbortController();

  constructor(
    readonly id: string,
    camera: Camera,
    { onPictures, onRename, onRemove }: ClassEvents,
  ) {
    [this.#camera, this.#onPictures] = [camera, onPictures];
    this.#thumbnails = new Thumbnails(this.#part('.thumbnails'), () => this.#changed());
    Object.assign(this.#nameInput, { maxLength: MAX_NAME_LENGTH, oninput: onRename });
    onHold(this.#part('.record'), () => this.#record().catch(reportFailure));
    onDropOrPick(this.element, (files) => this.#import(files));
    onPress(this.#part('.clear'), () => this.clear());
    onPress(this.#part('.remove'), onRemove);
  }

  get name(): string {
    return this.#nameInput.value.trim() || this.#nameInput.placeholder;
  }

  get naming(): ClassName {
    return { id: this.id, typed: this.#nameInput.value, defaultName: this.#nameInput.placeholder };
  }

  set naming({ typed, defaultName }: ClassName) {
    Object.assign(this.#nameInput, { value: typed, placeholder: defaultName });
  }

  get pictures(): Picture[] {
    return this.#thumbnails.pictures;
  }

  get #isFull(): boolean {
    return this.pictures.length >= MAX_PICTURES;
  }

  focus(): void {
    this.#nameInput.focus();
  }

  async restorePictures(): Promise<void> {
    this.#thumbnails.replaceAll((await saved.value<Picture[]>(this.id)) ?? []);
  }

  /** Also ends any import. */
  clear(): void {
    this.#clearing.abort();
    this.#clearing = new AbortController();
    for (const selector of ['.notes', '.crop']) this.#part(selector).replaceChildren();
    this.#thumbnails.replaceAll([]);
    this.#changed();
  }

  refresh(isRemovable: boolean): void {
    const { length } = this.pictures;
    this.element.ariaLabel = this.name;
    this.#part('.count').textContent = `${length} of ${MAX_PICTURES}`;
    this.#part<HTMLButtonElement>('.record').disabled = !this.#camera.isOn || this.#isFull;
    this.#part<HTMLButtonElement>('.clear').disabled = length === 0 && this.#imports === 0;
    this.#part<HTMLButtonElement>('.remove').disabled = !isRemovable;
  }

  #changed(): void {
    void saved.setValue(this.id, this.pictures.length > 0 ? this.pictures : undefined);
    this.#onPictures();
  }

  async #record(): Promise<void> {
    const pixels = this.#camera.capture();
    if (pixels) await this.#add(pixels, 'this frame', this.#clearing.signal);
  }

  #import(files: File[]): void {
    const { signal } = this.#clearing;
    this.#imports++;
    this.#onPictures();
    this.#reading = this.#reading
      .then(() => this.#addFiles(files, signal))
      .catch(reportFailure)
      .finally(() => (this.#imports--, this.#onPictures()));
  }

  async #addFiles(files: File[], cleared: AbortSignal): Promise<void> {
    const notes = this.#part('.notes');
    const refuse = (text: string): void => notes.append(createElement('li', { className: 'bad' }, text));
    notes.replaceChildren();
    for (const [index, file] of files.entries()) {
      if (this.#isFull) {
        const others = files.length - index - 1;
        const subject = others > 0 ? `“${file.name}” and ${others} more are` : `“${file.name}” is`;
        return refuse(`${subject} left out: a class holds ${MAX_PICTURES} pictures.`);
      }
      const image = await openImage(file);
      if (cleared.aborted) return;
      if (typeof image === 'string') refuse(image);
      else {
        const crop = cropFigure(image, file.name);
        if (crop.length > 0) this.#part('.crop').replaceChildren(...crop);
        await this.#add(capture(image), file.name, cleared).finally(() => image.close());
      }
    }
  }

  async #add(capturing: Promise<Pixels>, name: string, cleared: AbortSignal): Promise<void> {
    const pixels = await capturing;
    if (this.#isFull || cleared.aborted) return;
    this.#thumbnails.add({ id: newId(), name, pixels });
    this.#changed();
  }

  #part<E extends HTMLElement = HTMLElement>(selector: string): E {
    return this.element.querySelector<E>(selector)!;
  }
}
