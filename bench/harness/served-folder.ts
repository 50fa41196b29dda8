import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sirv from 'sirv';

const CORS = { 'Access-Control-Allow-Origin': '*', 'Access-Control-Expose-Headers': 'Content-Range' };

/** An empty folder, whose files any page can fetch from `origin`. Both last until `use` ends. */
export async function withServedFolder<T>(use: (folder: string, origin: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'gradwire-bench-'));
  const setHeaders = (response: { setHeaders(headers: Headers): unknown }): unknown =>
    response.setHeaders(new Headers(CORS));
  const server = createServer(sirv(folder, { dev: true, setHeaders })).listen(0, '127.0.0.1');
  try {
    await once(server, 'listening');
    return await use(folder, `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
    await rm(folder, { recursive: true });
  }
}
