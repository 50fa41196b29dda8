// Imports packs of kernels for the worker, which has no bundler to find them with.

import importers from 'gradwire:packs';
import type { PackName, Packs } from '../protocol/packs.js';
import type { Engine, Reply } from '../protocol/program.js';
import { messageOf } from '../protocol/status.js';

async function importPack(name: PackName): Promise<Reply<Packs[PackName]>> {
  try {
    return { value: (await importers[name]()).default };
  } catch (error) {
    const owner = name.endsWith('cpu') ? "CPU device's" : name;
    return {
      failure: { code: 'UNAVAILABLE', message: `the ${owner} kernels did not load: ${messageOf(error)}` },
    };
  }
}

/** Answers the engine's requests for as long as it runs. */
export async function supplyPacks(engine: Engine): Promise<never> {
  for (;;) {
    const name = await engine.nextWantedPack();
    void importPack(name).then((pack) => engine.providePack(name, pack));
  }
}
