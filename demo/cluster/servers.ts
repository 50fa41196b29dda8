// Starts TensorFlow's tasks and etcd on loopback. GRADWIRE_PYTHON and GRADWIRE_ETCD name the programs.

import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export interface Server {
  readonly address: string;
  start(): void;
  kill(): Promise<void>;
}

export async function freeAddresses(count: number): Promise<string[]> {
  const probes = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const addresses = probes.map((probe) => `127.0.0.1:${(probe.address() as AddressInfo).port}`);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return addresses;
}

function started(address: string, program: string, args: string[]): Server {
  const env = {
    TF_CPP_MIN_LOG_LEVEL: '3',
    TF_ENABLE_ONEDNN_OPTS: '0',
    no_proxy: '127.0.0.1',
    ...process.env,
  };
  let child: ChildProcess;
  let ended: Promise<unknown>;
  const start = (): void => {
    child = spawn(program, args, { env, stdio: ['pipe', 'ignore', 'inherit'] });
    ended = once(child, 'exit');
  };
  start();
  return { address, start, kill: async () => void (child.kill('SIGKILL'), await ended) };
}

/** They take some seconds to come up, which `connectCluster` waits for. */
export async function startTasks(count: number): Promise<Server[]> {
  const addresses = await freeAddresses(count);
  const script = fileURLToPath(new URL('task.py', import.meta.url));
  return addresses.map((address, i) =>
    started(address, process.env.GRADWIRE_PYTHON!, [script, `${i}`, ...addresses]),
  );
}

export async function startEtcd(folder: string): Promise<Server> {
  const [clients, peers] = (await freeAddresses(2)).map((address) => `http://${address}`);
  const flags = {
    'data-dir': folder,
    logger: 'zap',
    'log-level': 'error',
    'listen-client-urls': clients,
    'advertise-client-urls': clients,
    'listen-peer-urls': peers,
  };
  const etcd = started(
    clients,
    process.env.GRADWIRE_ETCD!,
    Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
  );
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(100))
    if ((await fetch(`${clients}/health`).catch(() => undefined))?.ok) return etcd;
  await etcd.kill();
  throw new Error(`etcd did not come up at ${clients}`);
}
