// A process that runs the suite: Chromium, or Node.

import type { Suite } from '../suite/suite.js';
import type { Answer, Call, Methods } from '../suite/calls.js';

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

type Caller<Own extends Methods> = <Method extends keyof Own & string>(
  host: Host,
  method: Method,
  ...args: Parameters<Own[Method]>
) => Promise<Awaited<ReturnType<Own[Method]>>>;

export const callerOf =
  <Own extends Methods>(): Caller<Own> =>
  async (host, method, ...args) =>
    valueOf<never>(await host.send({ method, args }));

export const call = callerOf<Suite>();

export async function withHost<T>(launch: Launch, use: (host: Host) => Promise<T>): Promise<T> {
  const host = await launch();
  try {
    return await use(host);
  } finally {
    await host.close();
  }
}
