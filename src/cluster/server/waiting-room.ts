// Starts few sessions at a time. Fifty that start together share the cores, and all take fifty times as long.

import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { HEARTBEAT_MS, PROTOCOL } from '../remote/wire.js';

/** RFC 6455 has a server hash the client's key with this. */
const HANDSHAKE_SUFFIX = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';

/** A binary WebSocket frame with no payload, which is the server's sign of life. */
const EMPTY_FRAME = Uint8Array.of(0x82, 0);

/** Not by `ws`, which would never let go of the socket again. */
function answerHandshake(socket: Socket, headers: IncomingHttpHeaders): void {
  const accept = createHash('sha1')
    .update(`${headers['sec-websocket-key']}${HANDSHAKE_SUFFIX}`)
    .digest('base64');
  const lines = [
    'HTTP/1.1 101 Switching Protocols',
    'Upgrade: websocket',
    'Connection: Upgrade',
    `Sec-WebSocket-Accept: ${accept}`,
    `Sec-WebSocket-Protocol: ${PROTOCOL}`,
  ];
  socket.write(`${lines.join('\r\n')}\r\n\r\n`);
}

export class WaitingRoom {
  /** What gives each client its turn, in the order that they came. */
  readonly #waiting = new Map<Socket, () => Promise<unknown>>();
  #freeTurns: number;

  constructor(turns: number) {
    this.#freeTurns = turns;
  }

  get size(): number {
    return this.#waiting.size;
  }

  /** Opens the client's WebSocket, and calls `start` in its turn. The turn lasts until that resolves. */
  enter(socket: Socket, headers: IncomingHttpHeaders, start: () => Promise<unknown>): void {
    answerHandshake(socket, headers);
    const beat = (): void => void socket.write(EMPTY_FRAME);
    const timer = setInterval(beat, HEARTBEAT_MS);
    const drop = (): void => void socket.destroy();
    const leave = (): void => {
      clearInterval(timer);
      this.#waiting.delete(socket);
    };
    // A client has nothing to say before it is let in, so any bytes are its farewell.
    socket.on('data', drop).on('end', drop).on('error', drop).on('close', leave);
    this.#waiting.set(socket, () => {
      leave();
      socket.off('data', drop).off('end', drop);
      return start();
    });
    this.#proceed();
  }

  close(): void {
    for (const socket of this.#waiting.keys()) socket.destroy();
  }

  #proceed(): void {
    for (const [socket, takeTurn] of this.#waiting) {
      if (this.#freeTurns === 0) return;
      if (socket.destroyed) continue;
      this.#freeTurns--;
      void takeTurn().then(() => {
        this.#freeTurns++;
        this.#proceed();
      });
    }
  }
}
