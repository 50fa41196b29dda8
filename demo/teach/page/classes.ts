// The list of classes, as it is saved.

import { byId, onPress } from '../../shared/dom.js';
import type { Camera } from './camera.js';
import { ClassCard, type ClassName } from './class-card.js';
import { MAX_CLASSES, MIN_CLASSES } from './limits.js';
import { newId, saved } from './saved.js';

/** Their ids are fixed, so that two tabs that start empty have the same classes. */
const FIRST: ClassName[] = [1, 2].map((n) => ({ id: `class-${n}`, typed: '', defaultName: `Class ${n}` }));

export class Classes {
  cards: ClassCard[] = [];
  readonly #camera: Camera;
  readonly #onChange: () => void;

  constructor(camera: Camera, onChange: () => void) {
    [this.#camera, this.#onChange] = [camera, onChange];
    onPress(byId('add-class'), () => this.#add());
  }

  /** Differs after any change to the names or the pictures. */
  get fingerprint(): string {
    return JSON.stringify(this.cards.map(({ name, pictures }) => [name, pictures.map(({ id }) => id)]));
  }

  /** Shows what is saved. Cards that stay keep their focus and their imports. */
  async restore(): Promise<void> {
    const before = this.cards;
    this.cards = (saved.json<ClassName[]>('classes') ?? FIRST).map((naming) =>
      Object.assign(before.find(({ id }) => id === naming.id) ?? this.#createCard(naming.id), { naming }),
    );
    for (const card of before) if (!this.cards.includes(card)) card.element.remove();
    const changed = this.cards.filter((card) => saved.isStale(card.id) || !before.includes(card));
    await Promise.all(changed.map((card) => card.restorePictures()));
    this.#onChange();
  }

  refresh(): void {
    for (const card of this.cards) card.refresh(this.cards.length > MIN_CLASSES);
    byId<HTMLButtonElement>('add-class').disabled = this.cards.length >= MAX_CLASSES;
  }

  #createCard(id: string): ClassCard {
    const card = new ClassCard(id, this.#camera, {
      onPictures: this.#onChange,
      onRename: () => this.#save(),
      onRemove: () => this.#remove(card),
    });
    byId('classes').append(card.element);
    return card;
  }

  #add(): void {
    const card = this.#createCard(newId());
    const numbers = this.cards.map(({ naming }) => Number(naming.defaultName.split(' ')[1]));
    card.naming = { id: card.id, typed: '', defaultName: `Class ${Math.max(...numbers) + 1}` };
    this.cards = [...this.cards, card];
    this.#save();
    card.focus();
  }

  #remove(card: ClassCard): void {
    this.cards = this.cards.filter((other) => other !== card);
    card.element.remove();
    card.clear();
    this.#save();
    byId('add-class').focus();
  }

  #save(): void {
    saved.setJson(
      'classes',
      this.cards.map(({ naming }) => naming),
    );
    this.#onChange();
  }
}
