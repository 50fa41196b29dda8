// Measures a remote device, always from Node. A page's engine has other WebAssembly than the server's, and a driven
// browser reports each WebSocket frame to its driver.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { WebSocketServer } from 'ws';
import type { Setup } from '../engines/engine.js';
import type { Finding, Servers } from '../measurements/measurement.js';
import { fromBench, withBuild } from './build.js';
import { call, withHost } from './host.js';
import { launchIn } from './node.js';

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

function withServers<T>({ device, threads = 1 }: Setup, use: (servers: Servers) => Promise<T>): Promise<T> {
  const serveFrom = async (folder: string): Promise<T> => {
    const token = randomUUID();
    const flags = ['--port', '0', '--device', device, '--threads', `${threads}`, '--token', token];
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

export const measureRemote = (setup: Setup, samples: number): Promise<Finding[]> =>
  withServers(setup, (servers) =>
    withBuild('node', (folder) =>
      withHost(launchIn(folder), (host) => call(host, 'measureRemote', servers, samples, setup)),
    ),
  );
