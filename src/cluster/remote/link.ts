// A WebSocket to a server, in the shape of the thread that a connection expects.

import { wrap, type Endpoint } from 'comlink';
import type { Thread } from '../../core/connection.js';
import type { Engine, Reply } from '../../protocol/program.js';
import { messageOf, type Status } from '../../protocol/status.js';
import type { Socket } from '../platform.js';
import { Outbox, type Call } from './outbox.js';
import { Assembler, HEARTBEAT_MS, type Notice, type Terms } from './wire.js';

/** The calls that a server answers. */
export const METHODS = ['run', 'read', 'sync', 'compile', 'stats', 'inspect', 'cancel'] as const;

const never = (): Promise<never> => new Promise(() => {});

export class Link implements Thread {
  readonly isServer = true;
  readonly engine: Engine;
  readonly failure: Promise<Status>;
  /** Resolves when the server has let the client in. */
  readonly terms: Promise<Terms>;
  /** Whether the server itself said why it ended the link. */
  wasRefused = false;
  /** Called at each sign of life, which a server also sends to a client that waits for its turn. */
  onHeartbeat?: () => void;

  readonly #socket: Socket;
  readonly #timeout: number;
  readonly #outbox = new Outbox((frame) => this.#socket.socket.send(frame));
  readonly #replies = new EventTarget();
  #fail!: (status: Status) => void;
  #admit!: (terms: Terms) => void;
  #watch?: ReturnType<typeof setInterval>;
  /** Counted in ticks, since a clock would also count the time that this thread was blocked. */
  #silentTicks = 0;

  constructor(socket: Socket, timeout: number) {
    [this.#socket, this.#timeout] = [socket, timeout];
    this.failure = new Promise((resolve) => (this.#fail = resolve));
    this.terms = new Promise((resolve) => (this.#admit = resolve));
    this.engine = this.#engine();
    this.#listen(socket.socket);
  }

  setBusy(isBusy: boolean): void {
    this.#socket.setBusy?.(isBusy);
    clearInterval(this.#watch);
    this.#silentTicks = 0;
    if (!isBusy) return;
    this.#watch = setInterval(() => {
      if (this.#silentTicks++ * HEARTBEAT_MS > Math.max(this.#timeout, 2 * HEARTBEAT_MS))
        this.#drop(`the server has been silent for ${this.#timeout} ms`);
    }, HEARTBEAT_MS);
  }

  terminate(): void {
    this.setBusy(false);
    const socket: WebSocket & { terminate?(): void } = this.#socket.socket;
    // A polite close would keep Node waiting for a server that has gone.
    (socket.terminate ?? socket.close).call(socket);
  }

  #drop(message: string): void {
    this.#fail({ code: 'UNAVAILABLE', message });
  }

  #listen(socket: WebSocket): void {
    const assembler = new Assembler(Infinity);
    // In Node that would be a copy of each Buffer.
    if (socket.binaryType === 'blob') socket.binaryType = 'arraybuffer';
    socket.addEventListener('message', ({ data }: MessageEvent<ArrayBuffer | Uint8Array>) => {
      this.#silentTicks = 0;
      if (data.byteLength === 0) this.onHeartbeat?.();
      try {
        const received = assembler.add(ArrayBuffer.isView(data) ? data : new Uint8Array(data));
        if (received) this.#take(received.message as Notice | Call);
      } catch (error) {
        this.#drop(`the server sent what is no message: ${messageOf(error)}`);
      }
    });
    socket.addEventListener('error', (event) =>
      this.#drop((event as ErrorEvent).message || 'the link failed'),
    );
    socket.addEventListener('close', () => this.#drop('the link was dropped'));
  }

  #take(message: Notice | Call): void {
    if ('terms' in message) {
      this.#outbox.mostBytes = message.terms.maxMessageBytes;
      this.#admit(message.terms);
    } else if ('ending' in message) {
      this.wasRefused = true;
      this.#fail(message.ending);
    } else {
      this.#outbox.answered(message.id);
      this.#replies.dispatchEvent(new MessageEvent('message', { data: message }));
    }
  }

  #engine(): Engine {
    const endpoint: Endpoint = {
      postMessage: (message: Call) => this.#outbox.post(message),
      addEventListener: (type, listener) => this.#replies.addEventListener(type, listener),
      removeEventListener: (type, listener) => this.#replies.removeEventListener(type, listener),
    };
    const server = wrap(endpoint) as Record<string, (...args: unknown[]) => Promise<Reply<unknown>>>;
    const forward =
      (method: string) =>
      async (...args: unknown[]): Promise<Reply<unknown>> => {
        const reply = await server[method](...args);
        // JSON leaves out a value that is undefined.
        return 'failure' in reply ? reply : { value: reply.value };
      };
    // The server starts and ends the engine, and has the packs of kernels itself.
    const own: Partial<Engine> = {
      start: async () => ({ value: (await this.terms).info }),
      // The server bounds its memory read by read.
      readEach: (reads) => Promise.all(reads.map((read) => this.engine.read(...read))),
      close: async () => {},
      lost: never,
      nextWantedPack: never,
    };
    return { ...Object.fromEntries(METHODS.map((method) => [method, forward(method)])), ...own } as Engine;
  }
}
