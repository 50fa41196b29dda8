// The process of one client. It gets the client's bytes on a pipe, from the handshake on.

import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { startThread, type WorkerSource } from '../../hosts/node-thread.js';
import type { CpuKernels, DeviceChoice, DeviceOptions } from '../../protocol/devices.js';
import { dismiss, Session } from './session.js';

export interface Assignment {
  readonly headers: IncomingHttpHeaders;
  readonly wsPath: string;
  readonly worker: WorkerSource;
  readonly cpuKernels: CpuKernels;
  readonly device: DeviceChoice;
  readonly deviceOptions: DeviceOptions;
  readonly allowsWgsl: boolean;
  readonly maxMessageBytes: number;
  readonly keepAliveSeconds: number;
}

/** The server writes this before the script. */
declare const assignment: Assignment;

const { headers, wsPath, worker, cpuKernels, device, deviceOptions, keepAliveSeconds, ...terms } = assignment;
const ws = process.getBuiltinModule('node:module').createRequire(wsPath)(wsPath) as typeof import('ws');
const stream = new (process.getBuiltinModule('node:net').Socket)({ fd: 3 });
// An exit would wait for the engine's thread, which may be in a loop without end.
stream.on('close', () => process.kill(process.pid, 'SIGKILL'));

const { engine, failure } = startThread(worker);
void engine.provideCpuKernels({ value: cpuKernels });

void engine.start(device, deviceOptions).then((started) => {
  const server = new ws.WebSocketServer({ noServer: true, maxPayload: terms.maxMessageBytes });
  server.handleUpgrade({ method: 'GET', headers } as IncomingMessage, stream, Buffer.alloc(0), (socket) => {
    // It has closed the socket by then.
    socket.on('error', () => {});
    if ('failure' in started) return dismiss(socket, started.failure);
    void Promise.race([failure, engine.lost()]).then((status) => dismiss(socket, status));
    new Session(socket, engine, { ...terms, info: started.value }, keepAliveSeconds);
  });
});
