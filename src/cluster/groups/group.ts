// Coordination among clients, with one interface for tabs and for machines.

import { checkingAsync } from '../../core/naming-errors.js';
import { checkSignal, listOf, optionsOf } from '../../protocol/arguments.js';
import { ABORTED, errorOf, GradwireError, invalid, show } from '../../protocol/status.js';
import { timeoutOf } from '../timeouts.js';
import { Barrier, segment } from './barrier.js';
import { etcdStore } from './etcd.js';
import type { Store } from './store.js';
import { tabsStore } from './tabs.js';

export interface GroupOptions {
  /** What barriers call this client. No two living members have one name. The default is a random one. */
  readonly name?: string;
  /** The names of all, which a barrier waits for unless it is given others. */
  readonly members?: readonly string[];
  /** The address of an etcd server. Without it, the group is among the tabs and workers of this origin. */
  readonly etcd?: string | URL;
  /** Milliseconds for an answer of etcd, and for which it keeps a silent member. The default is 10,000. */
  readonly timeout?: number;
}

export interface WaitOptions {
  /** In milliseconds. Without it, the wait has no end. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

export interface BarrierOptions {
  /** In milliseconds. That of the first arrival counts. The default is 60,000. */
  readonly timeout?: number;
  readonly participants?: readonly string[];
}

/** A key is a path, in which leading, trailing and doubled slashes count for nothing. */
export interface Group {
  readonly name: string;
  /** Rejects with `ALREADY_EXISTS` if the key has a value. */
  set(key: string, value: string): Promise<void>;
  /** Waits until the key has a value, or rejects with `DEADLINE_EXCEEDED`. */
  get(key: string, options?: WaitOptions | null): Promise<string>;
  /** Rejects with `NOT_FOUND` if the key has no value. */
  tryGet(key: string): Promise<string>;
  /** The keys below this one, at any depth, and their values. */
  list(key: string): Promise<Map<string, string>>;
  /** Deletes the key and all below it. `'/'` deletes all keys and barriers of the group. */
  delete(key: string): Promise<void>;
  /** Waits until all participants have arrived. All get the same outcome, and an id serves once. */
  barrier(id: string, options?: BarrierOptions | null): Promise<void>;
  /** Fails a barrier with `CANCELLED`, for those who wait and those who come. */
  cancelBarrier(id: string): Promise<void>;
  /** True for one member at a time: the first to ask, until it leaves or dies. */
  isLeader(): Promise<boolean>;
  /** Its waits reject with `CANCELLED`. The keys stay. */
  leave(): Promise<void>;
}

const POLL_MS = { first: 10, longest: 250 };

/** In UTF-8 that is well within etcd's limit on a request. */
const MOST_CHARACTERS = 2 ** 17;

function textOf(what: string, value: unknown): string {
  if (typeof value !== 'string') throw invalid(`${what} must be a string, not ${show(value)}`);
  if (value.length > MOST_CHARACTERS)
    throw new GradwireError(
      'RESOURCE_EXHAUSTED',
      `${what} has ${value.length} characters, past the limit of ${MOST_CHARACTERS}`,
    );
  if (/\p{Surrogate}/u.test(value)) throw invalid(`${what} holds half of a surrogate pair`);
  return value;
}

const namesOf = (what: string, names: readonly string[]): string[] =>
  [...new Set(listOf(what, names).map((name) => textOf('a name', name)))].sort();

const pathOf = (key: unknown): string =>
  textOf('the key', key)
    .split('/')
    .filter(Boolean)
    .map((part) => `${part}/`)
    .join('');

function groupOf(store: Store, root: string, name: string, members: readonly string[] | undefined): Group {
  const [keys, barriers, living] = ['keys/', 'barriers/', 'members/'].map((part) => root + part);
  const leaving = new AbortController();
  const entered = new Set<string>();
  let left: Promise<void> | undefined;

  function keyOf(key: unknown): string {
    if (pathOf(key)) return keys + pathOf(key);
    throw invalid(`the key must have a name, not ${show(key)}`);
  }

  function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
    const over = new AbortController();
    return new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      over.signal.addEventListener('abort', () => clearTimeout(timer));
      for (const source of [signal, leaving.signal])
        source?.addEventListener('abort', () => resolve(), { signal: over.signal });
      store.changes?.addEventListener('message', () => resolve(), { signal: over.signal });
    }).finally(() => over.abort());
  }

  /** Asks until there is an answer. Once `isLate`, `ask` must give one or throw. */
  async function until<T>(
    ask: (isLate: boolean) => Promise<T | undefined>,
    timeout: number,
    signal?: AbortSignal,
  ): Promise<T> {
    const deadline = performance.now() + timeout;
    for (let delay = POLL_MS.first; ; delay = Math.min(2 * delay, POLL_MS.longest)) {
      if (signal?.aborted) throw errorOf(ABORTED);
      if (left) throw new GradwireError('CANCELLED', 'this client has left the group');
      const answer = await ask(performance.now() >= deadline);
      if (answer !== undefined) return answer;
      await pause(Math.min(delay, Math.max(0, deadline - performance.now())), signal);
    }
  }

  const methods: Omit<Group, 'name' | 'leave'> = {
    async set(key, value) {
      if ((await store.insert(keyOf(key), textOf('the value', value))) !== undefined)
        throw new GradwireError('ALREADY_EXISTS', `the key ${show(key)} has a value. Delete it first`);
    },
    async get(key, options) {
      const [path, { timeout, signal }] = [keyOf(key), optionsOf(options, ['timeout', 'signal'])];
      if (signal) checkSignal(signal);
      const ask = async (isLate: boolean): Promise<string | undefined> => {
        const value = await store.read(path);
        if (value !== undefined || !isLate) return value;
        throw new GradwireError('DEADLINE_EXCEEDED', `the key ${show(key)} got no value in ${timeout} ms`);
      };
      return until(ask, timeout === undefined ? Infinity : timeoutOf(timeout), signal);
    },
    async tryGet(key) {
      const value = await store.read(keyOf(key));
      if (value !== undefined) return value;
      throw new GradwireError('NOT_FOUND', `the key ${show(key)} has no value`);
    },
    async list(key) {
      const prefix = keys + pathOf(key);
      const below = [...(await store.list(prefix))].filter(([path]) => path !== prefix);
      return new Map(below.map(([path, value]) => [path.slice(keys.length, -1), value]));
    },
    async delete(key) {
      await store.remove(keys + pathOf(key));
      if (pathOf(key)) return;
      await store.remove(barriers);
      entered.clear();
    },
    async barrier(id, options) {
      const { timeout = 60_000, participants = [] } = optionsOf(options, ['timeout', 'participants']);
      const given = namesOf('the participants', participants);
      const own = { participants: given.length > 0 ? given : (members ?? []), timeout: timeoutOf(timeout) };
      if (own.participants.length === 0)
        throw invalid('it needs participants, or a group that was joined with members');
      if (entered.has(textOf('the id', id)))
        throw new GradwireError(
          'FAILED_PRECONDITION',
          `this client has been at the barrier ${show(id)}. Use a new id`,
        );
      entered.add(id);
      const barrier = new Barrier(store, barriers, id);
      const terms = await barrier.arrive(name, own, members);
      await until(async (isLate) => {
        const present = Array.from(await store.claims(living), (key) => key.slice(living.length));
        return barrier.check(terms, new Set(present), isLate);
      }, terms.timeout);
    },
    cancelBarrier: (id) => new Barrier(store, barriers, textOf('the id', id)).cancel(),
    isLeader: () => store.claim(`${root}leader/`),
  };

  const guarded = Object.entries(methods).map(([label, method]) => [
    label,
    (...args: unknown[]) =>
      checkingAsync(label, () => {
        if (left) throw new GradwireError('FAILED_PRECONDITION', 'this client has left the group');
        return Reflect.apply(method, undefined, args);
      }),
  ]);
  const leave = (): Promise<void> => (leaving.abort(), (left ??= store.close()));
  return { ...(Object.fromEntries(guarded) as typeof methods), name, leave };
}

/** Joins the clients that use the same id. Keys and barriers outlive them, so give each run an id of its own. */
export function joinGroup(id: string, options?: GroupOptions | null): Promise<Group> {
  return checkingAsync('joinGroup', async () => {
    const given = optionsOf(options, ['name', 'members', 'etcd', 'timeout']);
    const root = `gradwire/${segment(textOf('the id', id))}`;
    const name = textOf(
      'the name',
      given.name ?? crypto.getRandomValues(new BigUint64Array(1))[0].toString(36),
    );
    const members = given.members && namesOf('the members', given.members);
    if (members && !members.includes(name))
      throw invalid(`the name ${show(name)} is not among the members ${show(members)}`);
    const timeout = timeoutOf(given.timeout ?? 10_000);
    const store = given.etcd === undefined ? tabsStore() : await etcdStore(given.etcd, timeout);
    try {
      if (await store.claim(`${root}members/${segment(name)}`)) return groupOf(store, root, name, members);
      throw new GradwireError('ALREADY_EXISTS', `a living member of ${show(id)} has the name ${show(name)}`);
    } catch (error) {
      await store.close();
      throw error;
    }
  });
}
