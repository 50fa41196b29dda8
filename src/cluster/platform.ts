// What differs between a page and Node. The entry for Node replaces it.

export interface Socket {
  readonly socket: WebSocket;
  /** Says whether a call is waiting, where that keeps the process alive. */
  setBusy?(isBusy: boolean): void;
}

export const platform: {
  openSocket(url: string, protocols: string[], ca: string | undefined): Socket;
} = {
  openSocket: (url, protocols) => ({ socket: new WebSocket(url, protocols) }),
};
