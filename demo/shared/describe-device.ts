// The engine's device in plain words, for the pages and the scripts.

import type * as gw from 'gradwire';

export function describeDevice(info: gw.EngineInfo): string {
  if (info.device === 'cpu')
    return `the CPU with ${info.threads} ${info.threads === 1 ? 'thread' : 'threads'}`;
  return `WebGPU (${info.adapter}${info.software ? ', a software adapter' : ''})`;
}

/** The engine's reason is a clause, or the message of an error. */
export const describeReason = ({ reason }: gw.EngineInfo): string => `Why: ${reason.replace(/\.$/, '')}.`;
