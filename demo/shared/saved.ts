// The one way in which a page keeps a visitor's work across a reload, a change of device and a second tab.
//
// Short texts are in localStorage, which writes at once and tells the other tabs. Large items are in IndexedDB, and
// each has a revision in localStorage. A tab writes an item only if it has read the latest revision, so that old work
// never replaces newer work.

import * as gw from 'gradwire';
import * as idb from 'idb-keyval';
import { createElement } from './dom.js';

/** A tab that trains writes its checkpoint every second, and the others wait until it has stopped. */
const QUIET_MS = 1500;

const KEPT = 'Your work is kept in this browser.';

export const saveNote = createElement('p', { id: 'save-note', className: 'hint', ariaLive: 'polite' }, KEPT);

const values = idb.createStore('gradwire-demo', 'values');

const revisionKey = (name: string): string => `revision:${name}`;

export class Saved {
  /** Called with the name of a text or an item that another tab has changed. */
  onChange: (name: string) => void = () => {};
  readonly #page: string;
  readonly #prefix: string;
  readonly #knownRevisions = new Map<string, string | undefined>();
  /** What the browser has refused to store lasts as long as the page. */
  readonly #unstored = new Map<string, unknown>();
  readonly #problems = new Map<string, string>();
  readonly #timers = new Map<string, ReturnType<typeof setTimeout>>();

  constructor(page: string) {
    [this.#page, this.#prefix] = [page, `gradwire-${page}:`];
    addEventListener('storage', ({ key }) => {
      if (key?.startsWith(this.#prefix)) this.#noticeChange(key.slice(this.#prefix.length));
    });
  }

  text(name: string): string | undefined {
    if (this.#unstored.has(name)) return this.#unstored.get(name) as string | undefined;
    try {
      return localStorage.getItem(this.#prefix + name) ?? undefined;
    } catch {
      return undefined;
    }
  }

  setText(name: string, text: string | undefined): void {
    this.#unstored.set(name, text);
    try {
      if (text === undefined) localStorage.removeItem(this.#prefix + name);
      else localStorage.setItem(this.#prefix + name, text);
      this.#unstored.delete(name);
      this.#report(name);
    } catch (error) {
      this.#report(name, error);
    }
  }

  json<T>(name: string): T | undefined {
    return (JSON.parse(this.text(name) ?? 'null') as T | null) ?? undefined;
  }

  setJson(name: string, value: unknown): void {
    this.setText(name, JSON.stringify(value));
  }

  /** Reads an item that is a file of `gradwire/io`. Gives undefined if there is none. */
  async read<T>(name: string, load: (uri: string) => Promise<T>): Promise<T | undefined> {
    this.#knownRevisions.set(name, this.text(revisionKey(name)));
    try {
      return await load(this.#uriOf(name));
    } catch (error) {
      if (error instanceof gw.GradwireError && error.code === 'NOT_FOUND') return undefined;
      throw error;
    }
  }

  /** It never fails, since work is worth going on with where storage is full or forbidden. The note then says so. */
  async write(name: string, save: (uri: string) => Promise<unknown>): Promise<void> {
    if (this.isStale(name)) return this.onChange(name);
    try {
      await save(this.#uriOf(name));
      if (!this.isStale(name)) this.claim(name);
      this.#report(name);
    } catch (error) {
      this.#report(name, error);
    }
  }

  /** Reads an item that is a plain value, which may hold typed arrays and files. */
  async value<T>(name: string): Promise<T | undefined> {
    if (this.#unstored.has(name)) return this.#unstored.get(name) as T | undefined;
    return this.read(name, (uri) => idb.get<T>(uri, values)).catch(() => undefined);
  }

  setValue(name: string, value: unknown): Promise<void> {
    return this.write(name, async (uri) => {
      this.#unstored.set(name, value);
      await (value === undefined ? idb.del(uri, values) : idb.set(uri, value, values));
      if (this.#unstored.get(name) === value) this.#unstored.delete(name);
    });
  }

  /** `setValue` for a choice that does not build on the old value, and so may replace one that this tab has not seen. */
  replaceValue(name: string, value: unknown): Promise<void> {
    this.#knownRevisions.set(name, this.text(revisionKey(name)));
    return this.setValue(name, value);
  }

  /** Whether another tab has changed the item since this one read it. */
  isStale(name: string): boolean {
    return this.#knownRevisions.get(name) !== this.text(revisionKey(name));
  }

  /** Makes this tab the item's writer. One that is still training on it stops at its next save. */
  claim(name: string): void {
    const revision = String(Math.random());
    this.#knownRevisions.set(name, revision);
    this.setText(revisionKey(name), revision);
  }

  #uriOf(name: string): string {
    return `indexeddb://${this.#page}/${name}`;
  }

  #noticeChange(key: string): void {
    this.#unstored.delete(key.replace(revisionKey(''), ''));
    if (!key.startsWith(revisionKey(''))) return this.onChange(key);
    const name = key.slice(revisionKey('').length);
    clearTimeout(this.#timers.get(name));
    const tell = (): unknown => this.isStale(name) && this.onChange(name);
    this.#timers.set(name, setTimeout(tell, name.endsWith('.safetensors') ? QUIET_MS : 0));
  }

  #report(name: string, error?: unknown): void {
    if (error) this.#problems.set(name, (error as Error).message);
    else this.#problems.delete(name);
    const [problem] = this.#problems.values();
    const text = problem === undefined ? KEPT : `Not saved, so a reload will lose it: ${problem}`;
    if (saveNote.textContent !== text) saveNote.textContent = text;
    saveNote.classList.toggle('problem', problem !== undefined);
  }
}
