// The entry of `gradwire/cluster` for Node.

import type { Socket } from 'node:net';
import { loadPeer } from './peers.js';
import { platform } from './platform.js';

export * from './index.js';
export { connectCluster } from './tensorflow/cluster.js';

// Node's own WebSocket can neither trust a given certificate nor let the process end.
platform.openSocket = (url, protocols, ca) => {
  const ws = loadPeer<typeof import('ws')>('ws');
  const socket = new ws.WebSocket(url, protocols, { ca, perMessageDeflate: false });
  let stream: Socket | undefined;
  socket.once('upgrade', (response) => (stream = response.socket));
  return {
    socket: socket as unknown as WebSocket,
    setBusy: (isBusy) => void (isBusy ? stream?.ref() : stream?.unref()),
  };
};
