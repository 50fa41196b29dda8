// Which values are alive, and which storages they keep alive.

import { Storage, type Operand } from '../devices/kernel.js';
import { bytesOf } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';
import { ancestry, type Recipe, type Value } from './value.js';

export class HandleTable {
  readonly #values = new Map<number, Value>();
  readonly #owners = new Map<Storage, Set<Value>>();
  readonly #pending = new Set<Value>();
  #freed = new Set<Storage>();
  /** What the page has released in this program, but a deferred value or a view still keeps alive. */
  readonly #pinnedValues = new Set<Value>();
  readonly #pinnedStorages = new Set<Storage>();

  get size(): number {
    return this.#values.size;
  }

  add(id: number, value: Value): void {
    this.#values.set(id, value);
  }

  find(id: number): Value | undefined {
    return this.#values.get(id);
  }

  get(id: number): Value {
    const value = this.#values.get(id);
    if (!value) throw new GradwireError('INTERNAL', `the engine holds no value with the id ${id}`);
    return value;
  }

  /** The values that the page holds and that have not been computed, newest first. */
  pending(): Value[] {
    return [...this.#pending].filter(({ handle }) => handle === 'held').reverse();
  }

  /** A storage that no value owns, so it ends with the last step that uses it. */
  temporary(bytes: number): Storage {
    const storage = new Storage(bytes);
    this.#freed.add(storage);
    return storage;
  }

  release(id: number, how: 'released' | 'collected'): void {
    const value = this.get(id);
    this.#values.delete(id);
    value.handle = how;
    if (how === 'released' && value.users.size > 0) this.#pinnedValues.add(value);
    this.#dropIfUnused(value);
  }

  defer(value: Value, recipe: Recipe, inputs: readonly Value[] = []): void {
    if (value.stored) this.#disown(value.stored.storage, value);
    value.stored = undefined;
    value.recipe = recipe;
    this.#pending.add(value);
    value.inputs = inputs;
    for (const input of inputs) input.users.add(value);
  }

  /** Records where a value is stored, and lets go of whatever it was made from. */
  settle(value: Value, operand: Operand): void {
    const before = value.stored?.storage;
    const owners = this.#owners.get(operand.storage) ?? new Set();
    this.#owners.set(operand.storage, owners.add(value));
    value.stored = operand;
    if (before && before !== operand.storage) this.#disown(before, value);
    this.#forgetRecipe(value);
  }

  takeFreed(): Set<Storage> {
    const freed = this.#freed;
    this.#freed = new Set();
    return freed;
  }

  /** The deferred values that are wasteful, newest first. Computing them lets their inputs be freed. */
  takeWastefulPending(): Value[] {
    const dependents = new Set(this.#pinnedValues);
    this.#pinnedValues.clear();
    for (const value of dependents) for (const user of value.users) dependents.add(user);
    return [...dependents]
      .filter((value) => this.isWasteful(value))
      .sort((a, b) => b.createdAt - a.createdAt);
  }

  /** Whether a deferred value keeps disposed inputs alive that are larger than it is. */
  isWasteful(value: Value): boolean {
    if (!value.recipe || value.handle !== 'held') return false;
    let pinned = 0;
    for (const source of ancestry([value]).stored)
      if (source.handle === 'released') pinned += bytesOf(source);
    return pinned > bytesOf(value);
  }

  /** Views that keep alive a released storage of more than twice their size. Copying them lets it be freed. */
  takeWastefulViews(): Value[] {
    const storages = [...this.#pinnedStorages];
    this.#pinnedStorages.clear();
    return storages.flatMap((storage) => {
      const owners = this.#owners.get(storage) ?? [];
      let used = 0;
      for (const owner of owners) if ((used += bytesOf(owner)) * 2 >= storage.bytes) return [];
      return [...owners];
    });
  }

  #forgetRecipe(value: Value): void {
    const { inputs } = value;
    value.recipe = undefined;
    this.#pending.delete(value);
    value.inputs = [];
    for (const input of inputs) {
      input.users.delete(value);
      this.#dropIfUnused(input);
    }
  }

  #dropIfUnused(value: Value): void {
    if (value.handle === 'held' || value.users.size > 0) return;
    if (value.stored) this.#disown(value.stored.storage, value);
    value.stored = undefined;
    this.#forgetRecipe(value);
  }

  #disown(storage: Storage, value: Value): void {
    const owners = this.#owners.get(storage);
    owners?.delete(value);
    if (owners?.size) {
      if (value.handle === 'released') this.#pinnedStorages.add(storage);
    } else {
      this.#owners.delete(storage);
      this.#freed.add(storage);
    }
  }
}
