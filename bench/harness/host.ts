// A process that runs the suite: Chromium, or Node on Dawn.

import type { Answer, Call, Suite } from '../suite/suite.js';

export interface Host {
  readonly version: string;
  send(call: Call): Promise<Answer>;
  close(): Promise<void>;
}

export type Launch = () => Promise<Host>;

export async function call<Method extends keyof Suite>(
  host: Host,
  method: Method,
  ...args: Parameters<Suite[Method]>
): Promise<Awaited<ReturnType<Suite[Method]>>> {
  const answer = await host.send({ method, args });
  if ('error' in answer) throw new Error(answer.error);
  return answer.value as Awaited<ReturnType<Suite[Method]>>;
}

export async function withHost<T>(launch: Launch, use: (host: Host) => Promise<T>): Promise<T> {
  const host = await launch();
  try {
    return await use(host);
  } finally {
    await host.close();
  }
}
