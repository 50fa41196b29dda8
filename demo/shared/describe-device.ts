// The engine's device in plain words, for the pages and the scripts.

import type * as gw from 'gradwire';
import { formatCountOf } from './format.js';

export function describeDevice(info: gw.DeviceInfo): string {
  if (info.device === 'cpu') return `the CPU with ${formatCountOf(info.threads, 'threads')}`;
  return `WebGPU (${info.adapter}${info.software ? ', a software adapter' : ''})`;
}

/** The engine's reason is a clause, or the message of an error. */
export const describeReason = ({ reason }: gw.EngineInfo): string => `Why: ${reason.replace(/\.$/, '')}.`;
