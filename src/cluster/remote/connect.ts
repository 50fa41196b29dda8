// Adds, replaces and removes remote devices.

import { DISPOSE } from '../../core/disposal.js';
import { links } from '../../core/links.js';
import { checkingAsync } from '../../core/naming-errors.js';
import { placement } from '../../core/placement.js';
import { checkSignal, optionsOf } from '../../protocol/arguments.js';
import type { EngineInfo, RemoteDeviceName } from '../../protocol/devices.js';
import type { Stats } from '../../protocol/program.js';
import { ABORTED, errorOf, GradwireError, invalid, show, type Status } from '../../protocol/status.js';
import { platform } from '../platform.js';
import { sleep, timeoutOf } from '../timeouts.js';
import { bridge } from './bridge.js';
import { RemoteConnection } from './connection.js';
import { Link } from './link.js';
import { PROTOCOL, tokenProtocol, type Terms } from './wire.js';

export interface RemoteOptions {
  /** What the server was started with, or printed. */
  readonly token: string;
  /** Milliseconds for which connecting is retried, and for which a server may be silent. The default is 10,000. */
  readonly timeout?: number;
  /** Ends the device of that name, once the new one is connected. */
  readonly replace?: boolean;
  /** In Node, a certificate to trust, as PEM text. */
  readonly ca?: string;
  /** Cancels connecting. */
  readonly signal?: AbortSignal;
}

export interface Remote {
  /** For `withDevice` and `to`. */
  readonly name: RemoteDeviceName;
  /** What the server computes on. */
  readonly info: EngineInfo;
  /** Resolves to the cause when the link ends. */
  readonly closed: Promise<GradwireError>;
  /** The figures of this client's engine. It takes a round trip, so it also tests the link and keeps it alive. */
  stats(): Promise<Stats>;
  /** Frees all that is on the device, and its name. */
  dispose(): void;
  [Symbol.dispose](): void;
}

const RETRY_MS = { first: 50, longest: 1000 };

const named = new Map<RemoteDeviceName, RemoteConnection>();

function urlOf(given: string | URL): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url && /^wss?:$/.test(url.protocol) && !url.hash) return url.href;
  throw invalid(`the address must be like "ws://localhost:8470" or "wss://...", not ${show(String(given))}`);
}

async function linkTo(url: string, options: RemoteOptions): Promise<[Link, Terms]> {
  const { token, ca, signal, timeout = 10_000 } = options;
  let lastCause = 'there was no answer';
  let stop!: (status: Status) => void;
  const stopped = new Promise<Status>((resolve) => (stop = resolve));
  const abort = (): void => stop(ABORTED);
  const expire = (): void =>
    stop({ code: 'UNAVAILABLE', message: `${url} was not reached in ${timeout} ms: ${lastCause}` });
  let timer = setTimeout(expire, timeoutOf(timeout));
  const extend = (): void => {
    clearTimeout(timer);
    timer = setTimeout(expire, timeout);
  };
  signal?.addEventListener('abort', abort);
  try {
    for (let delay = RETRY_MS.first; ; delay = Math.min(2 * delay, RETRY_MS.longest)) {
      if (signal?.aborted) throw errorOf(ABORTED);
      const link = new Link(platform.openSocket(url, [PROTOCOL, tokenProtocol(token)], ca), timeout);
      link.onHeartbeat = extend;
      const outcome = await Promise.race([link.terms, link.failure, stopped]);
      link.onHeartbeat = undefined;
      if ('info' in outcome) return [link, outcome];
      link.terminate();
      if (link.wasRefused) throw errorOf(outcome);
      lastCause = outcome.message;
      const ending = await Promise.race([stopped, sleep(delay)]);
      if (ending) throw errorOf(ending);
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

function end(name: RemoteDeviceName, connection: RemoteConnection | undefined, how: string): void {
  if (!connection || named.get(name) !== connection) return;
  named.delete(name);
  placement.custom.delete(name);
  links.connections.delete(connection);
  void connection.close({ code: 'CANCELLED', message: `the device was ${how}` });
}

/** Connects to `gradwire serve`, and adds its engine as a device with a name such as `remote:gpu`. */
export function connectRemote(
  name: RemoteDeviceName,
  url: string | URL,
  options: RemoteOptions,
): Promise<Remote> {
  return checkingAsync('connectRemote', async () => {
    if (typeof name !== 'string' || !/^remote:[\w.-]+$/i.test(name))
      throw invalid(`a name must be like "remote:gpu", not ${show(name)}`);
    const own = name.toLowerCase() as RemoteDeviceName;
    const { token, replace, ...rest } = optionsOf(options, ['token', 'timeout', 'replace', 'ca', 'signal']);
    if (typeof token !== 'string' || !token.trim())
      throw invalid('the token must be a string that is not empty');
    if (rest.signal) checkSignal(rest.signal);
    const isTaken = (): boolean => !replace && named.has(own) && !named.get(own)!.ending;
    const taken = new GradwireError('ALREADY_EXISTS', `${own} is connected. Dispose it, or set replace`);
    if (isTaken()) throw taken;
    const [link, terms] = await linkTo(urlOf(url), { ...rest, token: token.trim() });
    if (isTaken()) {
      link.terminate();
      throw taken;
    }

    end(own, named.get(own), 'replaced');
    const connection = new RemoteConnection(link, own, terms);
    named.set(own, connection);
    links.connections.add(connection);
    links.run = bridge;
    placement.custom.set(own, () => connection.device);
    placement.hasSeveral = true;
    const dispose = (): void => end(own, connection, 'disposed');
    return {
      name: own,
      info: terms.info,
      closed: connection.closed.then(errorOf),
      stats: () => connection.stats(),
      dispose,
      [DISPOSE]: dispose,
    };
  });
}
