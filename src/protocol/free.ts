let closedPort: MessagePort | undefined;

/**
 * Gives a buffer's memory back now, where the collector would wait for 64 MB more: a message to a closed port is
 * dropped with all that it took. After `transfer(0)`, Chromium would still hold the memory.
 */
export function free(buffer: ArrayBuffer): void {
  if (!closedPort) (closedPort = new MessageChannel().port1).close();
  closedPort.postMessage(0, [buffer]);
}
