// The graph of a loaded model with int64, uint8 and float64 nodes, as 0.1.0 stored it.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Graph, Session } from 'gradwire/graph';
import { expect, test } from 'vitest';
import { useEngine } from '../../support/engine.js';

useEngine();

test('a stored model of version 1 keeps its dtypes, also when it is stored again', async () => {
  const opened = Graph.parse(readFileSync(join(import.meta.dirname, 'version-1.json'), 'utf8'));
  for (const graph of [opened, Graph.parse(await opened.serialize())]) {
    const results = new Session(graph).run(['Identity', 'Identity_1', 'Identity_2', 'Identity_3'], {
      x: [1, 3, 2],
    });
    expect(results.map(({ dtype }) => dtype)).toEqual(['int32', 'int32', 'float32', 'float32']);
    // TensorFlow's values.
    expect(await Promise.all(results.map((y) => y.array()))).toEqual([
      [3, 4, 5, 0],
      [100, 44, 200],
      [0.5, 1.5, 1],
      [0.8440604209899902, 0.19204533100128174, 0.9962232112884521],
    ]);
  }
});
