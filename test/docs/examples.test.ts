// Runs the `js` examples of the docs. A comment after console.log is the JSON that it must print.

import * as gw from 'gradwire';
import * as graph from 'gradwire/graph';
import * as io from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, expect, test } from 'vitest';

afterAll(gw.shutdown);

const fromRoot = (path) => resolve(import.meta.dirname, '../..', path);
const pages = ['README.md', ...readdirSync(fromRoot('docs')).map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);

const examples = pages
  .flatMap((page) =>
    [...readFileSync(fromRoot(page), 'utf8').matchAll(/^```js\n(.*?)^```/gms)].map(([, code], i) => [
      page,
      i + 1,
      code,
    ]),
  )
  // This one needs a bundler and a page, and e2e/worker-file.spec.ts gives it both.
  .filter(([, , code]) => !code.includes('gradwire/worker.js'));

const AsyncFunction = (async () => {}).constructor;

test.each(examples)('%s, example %i', async (_, __, code) => {
  // As in a user's script, the example starts the engine.
  await gw.shutdown();
  const body = code.replace(/^import (?:\* as )?(.+) from ('.+');$/gm, 'const $1 = modules[$2];');
  const printed = [];
  await new AsyncFunction('modules', 'console', body)(
    { gradwire: gw, 'gradwire/graph': graph, 'gradwire/io': io, 'gradwire/nn': nn },
    { log: (value) => printed.push(value) },
  );
  const promised = [...code.matchAll(/\); \/\/ (.+)$/gm)].map(([, json]) => JSON.parse(json));
  expect(promised).not.toEqual([]);
  expect(printed).toEqual(promised);
});
