// The benchmark of language models: `npm run bench:text`.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { format as formatted } from 'prettier';
import type { Setup } from '../engines/engine.js';
import { inChromium } from '../harness/chromium.js';
import { withHost, type Launch } from '../harness/host.js';
import { figure, table } from '../harness/markdown.js';
import { memoryRise } from '../harness/resident.js';
import { withServedFolder } from '../harness/served-folder.js';
import { rounded } from '../workloads/statistics.js';
import { modelFile } from './model-file.js';
import type { Job, Speeds } from './runner.js';
import { QWEN3_0_6B, THREE_BILLION, withLayers, type Format, type ModelShape } from './shapes.js';
import { call, compare, nativeSpeeds, promptFor } from './speeds.js';

const { values: options } = parseArgs({
  args: process.argv.slice(3),
  options: {
    only: { type: 'string', default: 'cpu,webgpu,memory,3b' },
    formats: { type: 'string', default: 'q4_0,q8_0' },
    threads: { type: 'string' },
    rounds: { type: 'string', default: '5' },
    'llama-bench': { type: 'string' },
  },
});

const [LORA_TOKENS, LAYERS_IN_SOFTWARE, MB] = [512, 2, 1e6];

/** Runs `use` on a file with those sizes. */
const withModel = <T>(
  shape: ModelShape,
  format: Format,
  setup: Setup,
  use: (job: Job, path: string, bytes: number) => Promise<T>,
): Promise<T> =>
  withServedFolder(async (folder, origin) => {
    const [path, file] = [join(folder, 'model.gguf'), modelFile(shape, format)];
    await writeFile(path, file);
    return use(
      { url: `${origin}/model.gguf`, shape, format, setup, promptLength: 128, replyLength: 32 },
      path,
      file.length,
    );
  });

async function speedsOn(launch: Launch, device: Setup['device']): Promise<string[]> {
  const [info, bandwidth] = await withHost(
    launch,
    async (host) =>
      [
        await call(host, 'describe', { device, threads: Number(options.threads) || undefined }),
        await call(host, 'bandwidth'),
      ] as const,
  );
  const isSoftware = info.device === 'webgpu' && info.software;
  const shape = isSoftware ? withLayers(QWEN3_0_6B, LAYERS_IN_SOFTWARE) : QWEN3_0_6B;
  const setup = { device, threads: info.device === 'cpu' ? info.threads : undefined };
  const place =
    info.device === 'webgpu'
      ? `${info.adapter} (${isSoftware ? 'software' : 'hardware'})`
      : `the CPU, with ${setup.threads} threads`;
  const notes = [
    `Tokens a second of ${shape.layers} layers on ${place}. A sum reads ${rounded(bandwidth / 1e9)} GB/s.`,
  ];
  const rows: { title: string; speeds: Map<string, number> }[] = [];
  const peers = device === 'cpu' ? (['wllama'] as const) : (['wllama', 'onnxruntime-web'] as const);
  for (const format of options.formats.split(',') as Format[])
    await withModel(shape, format, setup, async (job, path, bytes) => {
      const { speeds, failures, dispatches } = await compare(
        launch,
        job,
        ['Gradwire', ...peers],
        Number(options.rounds),
      );
      if (device === 'cpu' && options['llama-bench'])
        speeds.set('native llama.cpp', nativeSpeeds(options['llama-bench'], path, job));
      const read = (speeds.get('Gradwire')!.decoding * bytes) / 1e9;
      notes.push(
        ...failures,
        `Decoding ${format} reads ${rounded(read)} GB/s of weights, in ${dispatches} dispatches a token.`,
      );
      for (const kind of ['decoding', 'prompt'] satisfies (keyof Speeds)[])
        rows.push({
          title: `${format}, ${kind}`,
          speeds: new Map([...speeds].map(([name, both]) => [name, both[kind]])),
        });
    });
  type Row = (typeof rows)[number];
  const columns = ['Gradwire', ...peers, 'native llama.cpp'].map((name) => ({
    heading: name,
    isFigure: true,
    cell: ({ speeds }: Row) => figure(speeds.get(name)),
  }));
  const ratio = ({ speeds }: Row): string => {
    const fastest = Math.max(...peers.map((name) => speeds.get(name) ?? 0));
    return fastest > 0 ? figure(speeds.get('Gradwire')! / fastest, 'x') : '';
  };
  return [
    ...notes,
    table(rows, [
      { heading: 'Work', cell: ({ title }) => title },
      ...columns,
      { heading: 'Over the fastest peer', isFigure: true, cell: ratio },
    ]),
  ];
}

const memoryOf = (launch: Launch, shape: ModelShape, trains: boolean): Promise<string[]> =>
  withModel(shape, 'q4_0', { device: 'cpu' }, (job, _, bytes) =>
    withHost(launch, async (host) => {
      await call(host, 'describe', job.setup);
      // A new browser is still starting processes of its own.
      await sleep(3000);
      let [speeds, seconds] = [undefined as Speeds | undefined, 0];
      const rise = await memoryRise(host, async () => {
        await call(host, 'load', 'Gradwire', job);
        speeds = await call(host, 'reply', promptFor(0, job));
      });
      const notes = [
        `Loading ${rounded(bytes / MB)} MB of Q4_0 on the CPU and replying, at ${rounded(speeds!.decoding)} tokens a second, takes ${rounded(rise / MB)} MB at the peak: ${rounded(rise / bytes)}x the file.`,
      ];
      if (!trains) return notes;
      const more = await memoryRise(host, async () => (seconds = await call(host, 'loraStep', LORA_TOKENS)));
      return [
        ...notes,
        `A LoRA step on ${LORA_TOKENS} tokens takes ${rounded(more / MB)} MB more, and ${rounded(seconds)} s.`,
      ];
    }),
  );

const PARTS: Record<string, (launch: Launch) => Promise<string[]>> = {
  cpu: (launch) => speedsOn(launch, 'cpu'),
  webgpu: (launch) => speedsOn(launch, 'webgpu'),
  memory: (launch) => memoryOf(launch, QWEN3_0_6B, true),
  '3b': (launch) => memoryOf(launch, THREE_BILLION, false),
};

const parts = options.only.split(',');
if (!parts.every((part) => part in PARTS))
  throw new Error(`--only takes these: ${Object.keys(PARTS).join(', ')}`);
await inChromium(async (launch) => {
  for (const part of parts)
    console.log(await formatted((await PARTS[part](launch)).join('\n\n'), { parser: 'markdown' }));
}, 'text');
