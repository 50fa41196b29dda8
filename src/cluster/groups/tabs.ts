// The store of an origin's tabs and workers: IndexedDB holds the keys, and a claim is a Web Lock.

import { createStore, get, promisifyRequest, update } from 'idb-keyval';
import { GradwireError } from '../../protocol/status.js';
import { endOf, type Store } from './store.js';

const NAME = 'gradwire-groups';

const rangeOf = (prefix: string): IDBKeyRange => IDBKeyRange.bound(prefix, endOf(prefix), false, true);

export function tabsStore(): Store {
  if (!globalThis.navigator?.locks || !globalThis.indexedDB)
    throw new GradwireError(
      'FAILED_PRECONDITION',
      'only a secure page has the Web Locks and IndexedDB that tabs need. Give etcd',
    );
  const table = createStore(NAME, 'keys');
  const changes = new BroadcastChannel(NAME);
  const held = new Map<string, Promise<boolean>>();
  const requests: Promise<unknown>[] = [];
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));

  const take = (key: string): Promise<boolean> =>
    new Promise((resolve, reject) => {
      const hold = (lock: Lock | null): unknown => (resolve(lock !== null), lock && released);
      requests.push(navigator.locks.request(key, { ifAvailable: true }, hold).catch(reject));
    });

  return {
    changes,
    async insert(key, value) {
      let earlier: string | undefined;
      await update<string>(key, (old) => (earlier = old) ?? value, table);
      changes.postMessage(null);
      return earlier;
    },
    read: (key) => get<string>(key, table),
    list: (prefix) =>
      table('readonly', async (store) => {
        const range = rangeOf(prefix);
        const [keys, values] = await Promise.all([
          promisifyRequest(store.getAllKeys(range)),
          promisifyRequest(store.getAll(range)),
        ]);
        return new Map(keys.map((key, i) => [key as string, values[i] as string]));
      }),
    remove: (prefix) =>
      table('readwrite', (store) => (store.delete(rangeOf(prefix)), promisifyRequest(store.transaction))),
    claim(key) {
      const before = held.get(key) ?? Promise.resolve(false);
      return held
        .set(
          key,
          before.then((isHeld) => isHeld || take(key)),
        )
        .get(key)!;
    },
    async claims(prefix) {
      const locks = (await navigator.locks.query()).held ?? [];
      return new Set(locks.map(({ name }) => name!).filter((name) => name.startsWith(prefix)));
    },
    async close() {
      release();
      await Promise.all(requests);
      changes.close();
    },
  };
}
