// The process of one client. Descriptor 3 has the client's bytes, after the handshake. 4 tells the server that the
// engine has started, and ends with the server.

import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { startThread, type WorkerSource } from '../../hosts/node-thread.js';
import type { DeviceChoice, DeviceOptions } from '../../protocol/devices.js';
import type { PackName, Packs } from '../../protocol/packs.js';
import { dismiss, Session } from './session.js';

export interface Assignment {
  readonly headers: IncomingHttpHeaders;
  readonly wsPath: string;
  readonly worker: WorkerSource;
  readonly packs: readonly (readonly [PackName, Packs[PackName]])[];
  readonly device: DeviceChoice;
  readonly deviceOptions: DeviceOptions;
  readonly allowsWgsl: boolean;
  readonly maxMessageBytes: number;
  readonly keepAliveSeconds?: number;
}

/** The server writes this before the script. */
declare const assignment: Assignment;

const { headers, wsPath, worker, packs, device, deviceOptions, keepAliveSeconds, ...terms } = assignment;
const ws = process.getBuiltinModule('node:module').createRequire(wsPath)(wsPath) as typeof import('ws');
const [stream, lifeline] = [3, 4].map((fd) => new (process.getBuiltinModule('node:net').Socket)({ fd }));
// An exit would wait for the engine's thread, which may be in a loop without end.
const die = (): void => void process.kill(process.pid, 'SIGKILL');
for (const each of [stream, lifeline.resume()]) each.on('close', die).on('error', die);

const { engine, failure } = startThread(worker);
for (const [name, value] of packs) void engine.providePack(name, { value });

void engine.start(device, deviceOptions).then((started) => {
  lifeline.write('started');
  // The server has answered the handshake. `ws` takes over no socket without answering it, so that write is dropped.
  const { write } = stream;
  stream.write = () => true;
  const server = new ws.WebSocketServer({ noServer: true, maxPayload: terms.maxMessageBytes });
  server.handleUpgrade({ method: 'GET', headers } as IncomingMessage, stream, Buffer.alloc(0), (socket) => {
    stream.write = write;
    // It has closed the socket by then.
    socket.on('error', () => {});
    if ('failure' in started) return dismiss(socket, started.failure);
    void Promise.race([failure, engine.lost()]).then((status) => dismiss(socket, status));
    new Session(socket, stream, engine, { ...terms, info: started.value }, keepAliveSeconds);
  });
});
