// A device behind `gradwire serve` on loopback, against the local one and a bare WebSocket.

import * as gw from 'gradwire';
import { connectRemote, type Remote } from 'gradwire/cluster';
import type { Trial } from '../engines/engine.js';
import { cnn, trainingStep } from '../engines/gradwire.js';
import { RandomData } from '../workloads/data.js';
import { CHAIN_LENGTH, ROWS } from '../workloads/rows.js';
import { rounded } from '../workloads/statistics.js';
import { takeTurn } from '../workloads/turn.js';
import type { Finding, Servers } from './measurement.js';
import { medianTimes } from './timing.js';

const MOVED_BYTES = 16 * 2 ** 20;
/** Until V8 has optimized the code on both sides. */
const WARM_UP_MS = 4000;
/** The difference is a small part of a step, and less than the noise of a few turns. */
const TURNS_PER_SAMPLE = 5;
const CLIENTS = 50;
const READS = 40;

const trialOf = (work: () => Promise<unknown>): Trial => ({
  step: () => work().then(() => []),
  dispose(): void {},
});

const ratio = ([above, below]: number[]): Pick<Finding, 'value' | 'unit' | 'detail'> => ({
  value: above / below,
  unit: 'x',
  detail: `${rounded(above)} ms / ${rounded(below)} ms`,
});

async function stepCost({ name, info }: Remote, samples: number): Promise<Finding> {
  const trials = [name, info.device].map((device) => {
    const { step, batch } = gw.withDevice(device, () => trainingStep(cnn, ROWS.cnn.inputs(new RandomData())));
    const jitted = gw.jit(step);
    return trialOf(() => gw.read(() => jitted(...batch)));
  });
  for (const { step } of trials) await takeTurn(step, WARM_UP_MS);
  return {
    title: 'Time of the jitted CNN step: remote over local',
    ...ratio(await medianTimes(trials, TURNS_PER_SAMPLE * samples)),
    atMost: 1.1,
  };
}

async function roundTrips(remote: Remote): Promise<Finding> {
  const x = gw.withDevice(remote.name, () => gw.ones([4096]));
  await gw.sync();
  const before = await remote.stats();
  await gw.tidy(() => Array.from({ length: CHAIN_LENGTH }).reduce<gw.Tensor>((y) => y.add(x), x)).data();
  const value = (await remote.stats()).messages - before.messages;
  return { title: 'Round trips for 1,000 eager remote ops and their read', value, unit: '', atMost: 1 };
}

async function transfers({ name }: Remote, bareUrl: string, samples: number): Promise<Finding[]> {
  const socket = Object.assign(new WebSocket(bareUrl), { binaryType: 'arraybuffer' });
  const next = (type: string): Promise<unknown> =>
    new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));
  await next('open');
  const values = Float32Array.from({ length: MOVED_BYTES / 4 }, Math.random);
  const there = (): gw.Tensor => gw.withDevice(name, () => gw.tensor(values));
  const stored = there();
  const trials = [
    () => (socket.send(values), next('message')),
    () => gw.read(() => there().slice(0, 1)),
    () => (socket.send(Int32Array.of(MOVED_BYTES)), next('message')),
    () => stored.data(),
  ];
  const times = await medianTimes(trials.map(trialOf), samples);
  socket.close();
  return ['Sending', 'Reading'].map((verb, i) => ({
    title: `${verb} a remote tensor of 16 MiB: speed over a bare WebSocket`,
    ...ratio(times.slice(2 * i)),
    atLeast: 0.5,
  }));
}

async function crowd({ url, token }: Servers): Promise<Finding> {
  const connect = (_: unknown, i: number): Promise<Remote> =>
    connectRemote(`remote:client-${i}`, url, { token, timeout: 120_000 });
  const remotes = await Promise.all(Array.from({ length: CLIENTS }, connect));
  const counts = remotes.map(({ name }, i) => gw.withDevice(name, () => gw.variable(i * READS)));
  const answers: Promise<boolean>[] = [];
  for (let read = 1; read <= READS; read++)
    counts.forEach((count, i) => {
      count.assignAdd(1);
      answers.push(
        count.item().then(
          (value) => value === i * READS + read,
          () => false,
        ),
      );
    });
  const value = (await Promise.all(answers)).filter((isRight) => !isRight).length;
  for (const remote of remotes) remote.dispose();
  return {
    title: `Lost or crossed replies to ${CLIENTS} clients at once`,
    value,
    unit: '',
    detail: `${answers.length} reads`,
    atMost: 0,
  };
}

export async function remoteDevice(servers: Servers, samples: number): Promise<Finding[]> {
  const remote = await connectRemote('remote:bench', servers.url, { token: servers.token });
  const findings = [
    await stepCost(remote, samples),
    await roundTrips(remote),
    ...(await transfers(remote, servers.bareUrl, samples)),
  ];
  remote.dispose();
  // Fifty software adapters would only measure their own start.
  return remote.info.device === 'cpu' ? [...findings, await crowd(servers)] : findings;
}
