// The part of a row's time that is not computing.

import { init } from 'gradwire';
import { upload } from '../engines/gradwire.js';
import type { Trial } from '../engines/engine.js';
import { RandomData } from '../workloads/data.js';
import type { Finding, Setting } from './measurement.js';
import { medianTimes } from './timing.js';

function reading(size: number): Trial {
  const stored = upload(new RandomData().uniform([size]));
  return { step: async () => [await stored.data()], dispose: () => stored.dispose() };
}

export async function readBack({ samples }: Setting): Promise<Finding[]> {
  const [one, million] = await medianTimes([reading(1), reading(2 ** 20)], samples);
  const isOnCpu = (await init()).device === 'cpu';
  return [
    {
      title: 'The round trip: reading back one stored value',
      value: one,
      unit: 'ms',
      atMost: isOnCpu ? 0.5 : undefined,
    },
    { title: 'Reading back 1M stored values', value: million, unit: 'ms' },
  ];
}
