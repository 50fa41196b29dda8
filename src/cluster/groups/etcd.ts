// The store of machines: etcd, through its JSON gateway. A claim is a key under this client's lease.

import { base64Decode, base64Encode } from '@bufbuild/protobuf/wire';
import { GradwireError, invalid, messageOf, show } from '../../protocol/status.js';
import { endOf, type Store } from './store.js';

interface Pair {
  readonly key: string;
  /** The gateway leaves out what is empty. */
  readonly value?: string;
  readonly lease?: string;
}

/** The fields of all the answers that are used. */
interface Answer {
  readonly ID?: string;
  readonly kvs?: Pair[];
  readonly responses?: { response_range?: Answer }[];
  readonly result?: { TTL?: string };
  readonly message?: string;
}

const RENEWALS_PER_LEASE = 4;

const encoded = (text: string): string => base64Encode(new TextEncoder().encode(text));
const decoded = (text = ''): string =>
  new TextDecoder('utf-8', { ignoreBOM: true }).decode(base64Decode(text));
const rangeOf = (prefix: string): object => ({ key: encoded(prefix), range_end: encoded(endOf(prefix)) });

export async function etcdStore(address: string | URL, timeout: number): Promise<Store> {
  const base = URL.canParse(address) ? new URL(address) : undefined;
  if (!base || !/^https?:$/.test(base.protocol))
    throw invalid(`etcd must be like "http://localhost:2379", not ${show(String(address))}`);
  let isExpired = false;

  async function post(path: string, body: object): Promise<Answer> {
    try {
      if (isExpired) throw new Error(`it has not heard from this client for ${timeout} ms. Join again`);
      const url = `${base!.href.replace(/\/$/, '')}/v3/${path}`;
      const response = await fetch(url, {
        method: 'POST',
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(timeout),
      });
      const answer = (await response.json()) as Answer;
      if (response.ok) return answer;
      throw new Error(answer.message);
    } catch (error) {
      throw new GradwireError(
        'UNAVAILABLE',
        `etcd at ${base!.origin}: ${messageOf((error as Error).cause ?? error)}`,
      );
    }
  }

  const { ID } = await post('lease/grant', { TTL: Math.ceil(timeout / 1000) });
  const renew = async (): Promise<void> => {
    isExpired = !(await post('lease/keepalive', { ID })).result?.TTL;
  };
  const timer = setInterval(() => renew().catch(() => {}), timeout / RENEWALS_PER_LEASE);
  // A page's timer is a number.
  timer.unref?.();

  async function putIfAbsent(path: string, value: string, lease?: string): Promise<Pair | undefined> {
    const key = encoded(path);
    const { responses } = await post('kv/txn', {
      compare: [{ key, target: 'CREATE', create_revision: 0 }],
      success: [{ request_put: { key, value: encoded(value), lease } }],
      failure: [{ request_range: { key } }],
    });
    return responses?.[0].response_range?.kvs?.[0];
  }

  async function list(prefix: string): Promise<Map<string, string>> {
    const { kvs = [] } = await post('kv/range', rangeOf(prefix));
    return new Map(kvs.map(({ key, value }) => [decoded(key), decoded(value)]));
  }

  const valueOf = (pair: Pair | undefined): string | undefined => pair && decoded(pair.value);
  return {
    insert: async (key, value) => valueOf(await putIfAbsent(key, value)),
    read: async (key) => valueOf((await post('kv/range', { key: encoded(key) })).kvs?.[0]),
    list,
    remove: async (prefix) => void (await post('kv/deleterange', rangeOf(prefix))),
    async claim(key) {
      // A claim that is about to run out must not be reported as held.
      await renew();
      return ((await putIfAbsent(key, '', ID))?.lease ?? ID) === ID;
    },
    claims: async (prefix) => new Set((await list(prefix)).keys()),
    async close() {
      clearInterval(timer);
      // If etcd cannot be reached, the lease runs out by itself.
      await post('lease/revoke', { ID }).catch(() => {});
    },
  };
}
