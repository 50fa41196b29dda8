// A process that runs the suite: Chromium, or Node.

import type { Answer, Call, Suite } from '../suite/suite.js';

export interface Host {
  readonly version: string;
  send(call: Call): Promise<Answer>;
  /** The milliseconds of processor time that all of its threads have used. */
  processorTime(): Promise<number>;
  /** The ids of its processes. */
  processes(): Promise<number[]>;
  close(): Promise<void>;
}

export type Launch = () => Promise<Host>;

export function valueOf<T>(answer: Answer): T {
  if ('error' in answer) throw new Error(answer.error);
  return answer.value as T;
}

export async function call<Method extends keyof Suite>(
  host: Host,
  method: Method,
  ...args: Parameters<Suite[Method]>
): Promise<Awaited<ReturnType<Suite[Method]>>> {
  return valueOf<Awaited<ReturnType<Suite[Method]>>>(await host.send({ method, args }));
}

export async function withHost<T>(launch: Launch, use: (host: Host) => Promise<T>): Promise<T> {
  const host = await launch();
  try {
    return await use(host);
  } finally {
    await host.close();
  }
}
