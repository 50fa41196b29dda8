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
const QUEUED_STEPS = 4;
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

/** Sends bytes on a bare WebSocket, and resolves when they are answered. */
type Exchange = (bytes: BufferSource) => Promise<unknown>;

const ask = (bytes: number): BufferSource => Int32Array.of(bytes);

async function stepCosts({ name, info }: Remote, exchange: Exchange, samples: number): Promise<Finding[]> {
  const [remote, local] = [name, info.device].map((device) => {
    const { step, batch } = gw.withDevice(device, () => trainingStep(cnn, ROWS.cnn.inputs(new RandomData())));
    const jitted = gw.jit(step);
    return () => gw.read(() => jitted(...batch));
  });
  const withExchange = (): Promise<unknown> => local().then(() => exchange(ask(4)));
  const queued = [remote, local].map((step) => () => Promise.all(Array.from({ length: QUEUED_STEPS }, step)));
  for (const step of [remote, withExchange]) await takeTurn(step, WARM_UP_MS);
  const trials = [remote, local, withExchange, ...queued].map(trialOf);
  const [there, here, floor, ...ofQueued] = await medianTimes(trials, TURNS_PER_SAMPLE * samples);
  return [
    { title: 'Time of the jitted CNN step: remote over local', ...ratio([there, here]), atMost: 1.1 },
    { title: 'The local step and one exchange on a bare WebSocket, over the step', ...ratio([floor, here]) },
    { title: `Time of ${QUEUED_STEPS} such steps queued at once: remote over local`, ...ratio(ofQueued) },
  ];
}

async function roundTrips(remote: Remote): Promise<Finding> {
  const x = gw.withDevice(remote.name, () => gw.ones([4096]));
  await gw.sync();
  const before = await remote.stats();
  await gw.tidy(() => Array.from({ length: CHAIN_LENGTH }).reduce<gw.Tensor>((y) => y.add(x), x)).data();
  const value = (await remote.stats()).messages - before.messages;
  return { title: 'Round trips for 1,000 eager remote ops and their read', value, unit: '', atMost: 1 };
}

async function transfers({ name }: Remote, exchange: Exchange, samples: number): Promise<Finding[]> {
  const values = Float32Array.from({ length: MOVED_BYTES / 4 }, Math.random);
  const there = (): gw.Tensor => gw.withDevice(name, () => gw.tensor(values));
  const stored = there();
  const trials = [
    () => exchange(values),
    () => gw.read(() => there().slice(0, 1)),
    () => exchange(ask(MOVED_BYTES)),
    () => stored.data(),
  ];
  const times = await medianTimes(trials.map(trialOf), samples);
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
  const socket = Object.assign(new WebSocket(servers.bareUrl), { binaryType: 'arraybuffer' });
  const next = (type: string): Promise<unknown> =>
    new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));
  const exchange: Exchange = (bytes) => (socket.send(bytes), next('message'));
  await next('open');
  const findings = [
    ...(await stepCosts(remote, exchange, samples)),
    await roundTrips(remote),
    ...(await transfers(remote, exchange, samples)),
  ];
  socket.close();
  remote.dispose();
  // Fifty software adapters would only measure their own start.
  return remote.info.device === 'cpu' ? [...findings, await crowd(servers)] : findings;
}
