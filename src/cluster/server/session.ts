// One client and its engine: checks each call, hands it on, and answers it.

import { transfer } from 'comlink';
import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import { oneOf } from '../../protocol/arguments.js';
import { list, recordOf, text, whole } from '../../protocol/fields.js';
import type { Engine } from '../../protocol/program.js';
import { bytesOf } from '../../protocol/shape.js';
import { GradwireError, messageOf, type Status } from '../../protocol/status.js';
import { METHODS } from '../remote/link.js';
import { CALL_BYTES } from '../remote/outbox.js';
import { Assembler, framesOf, HEARTBEAT_MS, type Notice, type Received, type Terms } from '../remote/wire.js';
import { id, Validator } from './validator.js';

/** Time for a last message to leave. */
const FAREWELL_MS = 1000;

interface Call {
  readonly id: string;
  readonly method: (typeof METHODS)[number];
  readonly messageBytes: number;
  readonly answerBytes: number;
  start(): Promise<unknown>;
}

/** Says why, since a page cannot see the status of a handshake, and then closes. */
export function dismiss(socket: WebSocket, ending: Status): void {
  socket.send(framesOf({ ending } satisfies Notice)[0]);
  socket.close();
  setTimeout(() => socket.terminate(), FAREWELL_MS).unref();
}

export class Session {
  readonly #socket: WebSocket;
  readonly #stream: Duplex;
  readonly #engine: Engine;
  readonly #terms: Terms;
  readonly #validator: Validator;
  readonly #assembler: Assembler;
  readonly #idleTimer?: NodeJS.Timeout;
  readonly #waiting: Call[] = [];
  /** Of the messages of all calls whose answers have not left yet. */
  #heldBytes = 0;
  /** Of the messages and the answers of those among them that have started. */
  #openBytes = 0;

  constructor(socket: WebSocket, stream: Duplex, engine: Engine, terms: Terms, keepAliveSeconds?: number) {
    [this.#socket, this.#stream, this.#engine, this.#terms] = [socket, stream, engine, terms];
    this.#validator = new Validator(terms);
    this.#assembler = new Assembler(terms.maxMessageBytes);
    const collect = (): void => {
      const message = `the server freed this client's tensors after ${keepAliveSeconds} s without a call`;
      if (this.#openBytes === 0) dismiss(socket, { code: 'UNAVAILABLE', message });
    };
    if (keepAliveSeconds) this.#idleTimer = setTimeout(collect, keepAliveSeconds * 1000);
    setInterval(() => socket.bufferedAmount === 0 && socket.send(new Uint8Array()), HEARTBEAT_MS);
    socket.on('message', (frame: Buffer) => this.#receive(frame));
    void this.#send({ terms } satisfies Notice);
  }

  #receive(frame: Buffer): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    this.#idleTimer?.refresh();
    try {
      const received = this.#assembler.add(frame);
      if (received) this.#take(this.#callOf(received));
    } catch (error) {
      const code = error instanceof GradwireError ? error.code : 'INVALID_ARGUMENT';
      return dismiss(this.#socket, { code, message: `the server refused a message: ${messageOf(error)}` });
    }
    this.#proceed();
  }

  #take(call: Call): void {
    this.#heldBytes += call.messageBytes;
    // The calls ahead of an abort may be waiting for the very work that it ends.
    if (call.method === 'cancel') void this.#answer(call);
    else this.#waiting.push(call);
  }

  /**
   * A client that sends faster than the engine works, or reads no answers, is made to wait. Gradwire's own client
   * stays within the limit, so its socket is always read.
   */
  #proceed(): void {
    while (this.#waiting.length > 0 && this.#openBytes < this.#terms.maxMessageBytes)
      void this.#answer(this.#waiting.shift()!);
    if (this.#heldBytes > this.#terms.maxMessageBytes + CALL_BYTES) this.#socket.pause();
    else if (this.#socket.isPaused) this.#socket.resume();
  }

  async #answer({ id, messageBytes, answerBytes, start }: Call): Promise<void> {
    this.#openBytes += messageBytes + answerBytes;
    await this.#send({ id, type: 'RAW', value: (await start()) ?? {} });
    this.#openBytes -= messageBytes + answerBytes;
    this.#heldBytes -= messageBytes;
    this.#idleTimer?.refresh();
    this.#proceed();
  }

  #send(message: unknown): Promise<unknown> {
    // All its frames leave in one write.
    this.#stream.cork();
    queueMicrotask(() => this.#stream.uncork());
    return Promise.all(
      framesOf(message).map((frame) => new Promise((sent) => this.#socket.send(frame, sent))),
    );
  }

  /** comlink's own `expose` would also let a client read and set any property. */
  #callOf({ message, buffers, bytes }: Received): Call {
    const call = recordOf('a message', message) as Record<string, never>;
    oneOf('the type', call.type, ['APPLY']);
    const method = oneOf('the method', list(text)('the path', call.path).join('.'), METHODS);
    const given = list((name, each) => recordOf(name, each).value as never)(
      'the arguments',
      call.argumentList,
    );
    const [args, answerBytes = 0] = this.#argumentsOf(method, given);
    if (buffers.length > 0 && typeof args[0] === 'object') transfer(args[0], buffers);
    return {
      id: text('the id', call.id),
      method,
      messageBytes: bytes + CALL_BYTES,
      answerBytes,
      start: () => (this.#engine[method] as (...args: unknown[]) => Promise<unknown>)(...args),
    };
  }

  #argumentsOf(
    method: (typeof METHODS)[number],
    given: readonly never[],
  ): [args: unknown[], answerBytes?: number] {
    const validator = this.#validator;
    switch (method) {
      case 'run':
      case 'sync':
        return [[validator.program(given[0])]];
      case 'read':
        return [[validator.program(given[0]), given[1]], bytesOf(validator.specOf(given[1]))];
      case 'compile': {
        const routines = validator.routines(given[2]);
        validator.called(id('the routine', given[1]), routines);
        return [['auto', given[1], routines, whole(-1)('done', given[3])]];
      }
      case 'inspect':
        return [['auto', id('the id', given[1])]];
      case 'cancel':
        return [[id('the signal', given[0])]];
      case 'stats':
        return [[]];
    }
  }
}
