// Lets clients in, and gives each a process. Then no crash, loop or flood of one reaches another, and Dawn, which
// can serve only one thread of a process, serves them all.

import importers from 'gradwire:packs';
import { spawn, type ChildProcess } from 'node:child_process';
import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { workerSource } from '../../hosts/node-source.js';
import type { PackName } from '../../protocol/packs.js';
import { show, type Status } from '../../protocol/status.js';
import { loadPeer, pathOfPeer } from '../peers.js';
import { PROTOCOL, tokenProtocol } from '../remote/wire.js';
import type { Assignment } from './session-entry.js';
import sessionScript from './session-entry.ts?script';
import { dismiss } from './session.js';
import type { Settings } from './settings.js';
import { WaitingRoom } from './waiting-room.js';

export interface Server {
  readonly url: string;
  /** Drops every client. */
  close(): Promise<void>;
}

const LOOPBACK_ORIGIN = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** For the JavaScript heap of a client's process, where its handles and routines are. */
const HEAP_MIB = 1024;

/** A client that vanishes while its work runs is not idle, and only TCP's probes find that out. */
const PROBE_MS = 30_000;

const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();

function refusalOf({ headers }: IncomingMessage, settings: Settings, clients: number): Status | undefined {
  const { origin } = headers;
  const [protocol, token = ''] = (headers['sec-websocket-protocol'] ?? '').split(/\s*,\s*/);
  // Only a browser sends an origin, and no page can leave it out.
  if (origin !== undefined && !LOOPBACK_ORIGIN.test(origin) && !settings.origins.includes(origin))
    return {
      code: 'PERMISSION_DENIED',
      message: `the server takes no page from ${show(origin)}. Allow it with --origin`,
    };
  if (!timingSafeEqual(digestOf(token), digestOf(tokenProtocol(settings.token))))
    return { code: 'UNAUTHENTICATED', message: 'the server has another token' };
  if (protocol !== PROTOCOL)
    return {
      code: 'FAILED_PRECONDITION',
      message: `the server speaks ${PROTOCOL}. Use the same Gradwire on both sides`,
    };
  if (clients >= settings.maxClients)
    return {
      code: 'RESOURCE_EXHAUSTED',
      message: `the server has its limit of ${settings.maxClients} clients`,
    };
  return undefined;
}

function startSession(socket: Socket, assignment: Assignment): ChildProcess {
  // TLS has its state in this process, and Windows lets no child inherit a socket.
  const isRelayed = socket instanceof TLSSocket || process.platform === 'win32';
  const child = spawn(process.execPath, [`--max-old-space-size=${HEAP_MIB}`, '-'], {
    stdio: ['pipe', 'ignore', 'inherit', isRelayed ? 'pipe' : socket, 'pipe'],
  });
  const end = (): void => {
    child.kill('SIGKILL');
    socket.destroy();
  };
  child.on('error', end);
  // With no file descriptors left, there are no pipes, and the error is on its way.
  if (!child.stdin) return child;
  child.stdin.on('error', end).end(`const assignment = ${JSON.stringify(assignment)};\n${sessionScript}`);
  if (isRelayed) {
    const pipe = child.stdio[3] as Duplex;
    socket.on('end', end).on('close', end).on('error', end);
    // A last message may still be on its way out.
    pipe.on('error', end).on('close', () => socket.destroySoon());
    socket.pipe(pipe).pipe(socket);
  } else socket.destroy();
  return child;
}

/** Resolves once a session has started its engine, or has failed to. */
const startOf = (child: ChildProcess): Promise<unknown> =>
  new Promise((resolve) => child.on('error', resolve).on('exit', resolve).stdio?.[4]?.on('data', resolve));

export async function serve(settings: Settings): Promise<Server> {
  const { host, port, tls, session } = settings;
  const packs = await Promise.all(
    Object.entries(importers).map(
      async ([name, load]) => [name as PackName, (await load()).default] as const,
    ),
  );
  const common = { ...session, wsPath: pathOfPeer('ws'), worker: workerSource(), packs };
  const doorman = new (loadPeer<typeof import('ws')>('ws').WebSocketServer)({
    noServer: true,
    maxPayload: 1,
  });
  const sessions = new Set<ChildProcess>();
  const waitingRoom = new WaitingRoom(availableParallelism());

  const server = tls ? createSecureServer(tls) : createServer();
  server.on('request', (_, response) =>
    response.writeHead(426).end('Connect with connectRemote of gradwire/cluster.\n'),
  );
  server.on('upgrade', (request: IncomingMessage, socket: Socket, head: Buffer) => {
    const refusal = refusalOf(request, settings, sessions.size + waitingRoom.size);
    if (refusal)
      return doorman.handleUpgrade(request, socket, head, (client) =>
        dismiss(
          client.on('error', () => {}),
          refusal,
        ),
      );
    const { headers } = request;
    waitingRoom.enter(socket.setNoDelay().setKeepAlive(true, PROBE_MS), headers, () => {
      const child = startSession(socket, { ...common, headers });
      sessions.add(child);
      child.once('close', () => sessions.delete(child));
      return startOf(child);
    });
  });
  await once(server.listen(port, host), 'listening');

  const { address, family, port: bound } = server.address() as AddressInfo;
  return {
    url: `${tls ? 'wss' : 'ws'}://${family === 'IPv6' ? `[${address}]` : address}:${bound}`,
    async close(): Promise<void> {
      waitingRoom.close();
      for (const child of sessions) child.kill('SIGKILL');
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
