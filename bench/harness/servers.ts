// What the measurement of a remote device talks to: `gradwire serve`, and a bare WebSocket server.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { WebSocketServer } from 'ws';
import type { Setup } from '../engines/engine.js';
import type { Servers } from '../measurements/measurement.js';
import { fromBench, withBuild } from './build.js';

/** Answers four bytes with as many as they say, and anything longer with four. */
async function bareServer(): Promise<WebSocketServer> {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (socket) =>
    socket.on('message', (data: Buffer) =>
      socket.send(Buffer.alloc(data.length === 4 ? data.readInt32LE() : 4)),
    ),
  );
  await once(server, 'listening');
  return server;
}

export function withServers<T>({ threads }: Setup, use: (servers: Servers) => Promise<T>): Promise<T> {
  const serveFrom = async (folder: string): Promise<T> => {
    const token = randomUUID();
    const flags = ['--port', '0', '--device', 'cpu', '--threads', `${threads}`, '--token', token];
    const child = spawn(process.execPath, [join(folder, 'cli.mjs'), 'serve', ...flags], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const bare = await bareServer();
    try {
      for await (const line of createInterface(child.stdout))
        return await use({
          token,
          url: line.split(' ').at(-1)!,
          bareUrl: `ws://127.0.0.1:${(bare.address() as AddressInfo).port}`,
        });
      throw new Error('gradwire serve did not start');
    } finally {
      child.kill();
      bare.close();
    }
  };
  return withBuild('node', serveFrom, { build: { ssr: fromBench('../src/cluster/server/cli.ts') } });
}
