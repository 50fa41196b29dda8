// The flags of `gradwire serve`.

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { oneOf } from '../../protocol/arguments.js';
import { DEVICE_NAMES } from '../../protocol/devices.js';
import { invalid, show } from '../../protocol/status.js';
import type { Assignment } from './session-entry.js';

export interface Settings {
  readonly host: string;
  readonly port: number;
  readonly token: string;
  /** Whether nobody gave a token, so that it has to be shown. */
  readonly isTokenNew: boolean;
  readonly origins: readonly string[];
  readonly tls?: { readonly cert: Buffer; readonly key: Buffer };
  readonly maxClients: number;
  readonly session: Pick<
    Assignment,
    'device' | 'deviceOptions' | 'allowsWgsl' | 'maxMessageBytes' | 'keepAliveSeconds'
  >;
}

export const USAGE = `Usage: gradwire serve [options]

  --host address     Where to listen (127.0.0.1)
  --port n           0 takes a free one (8470)
  --token text       What a client must give, of 16 characters or more (GRADWIRE_TOKEN, or else a new one)
  --origin url       A site whose pages may connect, besides those on loopback. It can be repeated
  --cert file        With --key, serves over TLS. Both are PEM
  --key file
  --device name      auto, webgpu or cpu (auto)
  --threads n        The CPU device's threads for each client (one a core)
  --memory MiB       The device memory of each client (1024)
  --max-clients n    (64)
  --max-message MiB  A tensor that a client sends can take half of it (256)
  --keep-alive s     Drops a client that makes no call for that long (never)
  --allow-wgsl       Runs the kernels of defineOp`;

const MIB = 2 ** 20;
const SHORTEST_TOKEN = 16;
const text = { type: 'string' } as const;

const FLAGS = {
  host: { ...text, default: '127.0.0.1' },
  port: { ...text, default: '8470' },
  token: text,
  origin: { ...text, multiple: true },
  cert: text,
  key: text,
  device: { ...text, default: 'auto' },
  threads: text,
  memory: { ...text, default: '1024' },
  'max-clients': { ...text, default: '64' },
  'max-message': { ...text, default: '256' },
  'keep-alive': text,
  'allow-wgsl': { type: 'boolean', default: false },
} as const;

function originOf(url: string): string {
  if (URL.canParse(url) && new URL(url).origin !== 'null') return new URL(url).origin;
  throw invalid(`--origin must be like https://example.com, not ${show(url)}`);
}

export function settingsOf(args: string[]): Settings {
  const { values } = parseArgs({ args, options: FLAGS });
  const numberOf = (flag: keyof typeof FLAGS, least: number, most: number): number => {
    const value = /^\d+$/.test(`${values[flag]}`) ? Number(values[flag]) : NaN;
    if (value >= least && value <= most) return value;
    throw invalid(`--${flag} must be a whole number from ${least} to ${most}, not ${show(values[flag])}`);
  };
  const { host, cert, key } = values;
  const given = (values.token ?? process.env.GRADWIRE_TOKEN)?.trim();
  if (given !== undefined && given.length < SHORTEST_TOKEN)
    throw invalid(`the token must have ${SHORTEST_TOKEN} characters or more`);
  // Node would take that for every address.
  if (!host.trim()) throw invalid('--host must not be empty');
  if ((cert === undefined) !== (key === undefined)) throw invalid('TLS needs both --cert and --key');
  return {
    host,
    port: numberOf('port', 0, 65535),
    token: given ?? randomBytes(24).toString('base64url'),
    isTokenNew: given === undefined,
    origins: (values.origin ?? []).map(originOf),
    tls: cert === undefined ? undefined : { cert: readFileSync(cert), key: readFileSync(key!) },
    maxClients: numberOf('max-clients', 1, 10_000),
    session: {
      device: oneOf('--device', values.device, ['auto', ...DEVICE_NAMES]),
      deviceOptions: {
        memoryBudget: numberOf('memory', 1, 2 ** 20) * MIB,
        ...(values.threads !== undefined && { threads: numberOf('threads', 1, 256) }),
      },
      allowsWgsl: values['allow-wgsl'],
      // Half of it must hold a batch's 16 MiB of other uploads, and its nodes.
      maxMessageBytes: numberOf('max-message', 40, 2047) * MIB,
      keepAliveSeconds: values['keep-alive'] === undefined ? undefined : numberOf('keep-alive', 1, 2_000_000),
    },
  };
}
