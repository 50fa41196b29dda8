// Whatever dtypes the server's validator lets through, a kernel must take. Otherwise a client could crash its session.

import * as gw from 'gradwire';
import { Graph } from 'gradwire/graph';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Validator } from '../../src/cluster/server/validator.js';
import { enqueue, handlesOf, tensorsOf } from '../../src/core/dispatch.js';
import { CONTRACTS } from '../../src/protocol/contracts.js';
import { DTYPE_NAMES } from '../../src/protocol/dtype.js';
import { hasKernel } from '../../src/protocol/primitives/index.js';
import { FACTOR_METHODS } from '../../src/protocol/primitives/science.js';
import { options, useEngine } from '../support/engine.js';
import { sizeOf } from '../support/values.js';

useEngine();

const specs = (...dtypes) => dtypes.map((dtype) => ({ dtype, shape: [3, 8] }));
const uses = new Map();
const add = (op, inputs, attrs) => uses.set(op, [...(uses.get(op) ?? []), { inputs, attrs }]);

// The stored traces have attributes and shapes that fit each primitive.
const traces = readFileSync(resolve(import.meta.dirname, '../graph/version-1-primitives.jsonl'), 'utf8');
for (const json of traces.trim().split('\n')) {
  for (const { graph } of Graph.parse(json).functions.values())
    for (const { op, inputs, attrs } of graph.nodes)
      if (op in CONTRACTS && !uses.has(op) && op !== 'Cast') add(op, inputs, CONTRACTS[op].attrs && attrs);
}
for (const dtype of DTYPE_NAMES) {
  add('Cast', specs('int32'), { dtype });
  add('Bitcast', specs('int32'), { dtype });
  add('Bitcast', [{ dtype: 'int32', shape: [3, 2] }], { dtype });
  add('Fill', [], { dtype, shape: [3], value: 1 });
}
add('Random', [], { shape: [3], distribution: 'uniform', range: 0, stream: { call: 0 } });
add('Random', [{ dtype: 'int32', shape: [3, 2] }], {
  shape: [4],
  distribution: 'normal',
  range: 0,
  stream: { call: 0 },
});
const floats = (...shapes) => shapes.map((shape) => ({ dtype: 'float32', shape }));
add('FromBlocks', [{ dtype: 'uint8', shape: [18] }, ...floats([32])], { quantization: 'q4_0' });
add('NormedProducts', floats([1, 32], [32], [4, 32]), { epsilon: 1, isGated: false });
for (const method of FACTOR_METHODS) add('Factor', floats([3, 3]), { method });
add('TriangularSolve', floats([3, 3], [3, 8]));
add('Print', specs('int32'), { verbose: false });
add('OptimizerStep', specs('int32', 'int32', 'float32'), { checked: ['x'], hasLoss: false, limit: 1 });
for (const [op, { attrs }] of Object.entries(CONTRACTS))
  if (!attrs && !uses.has(op)) for (const count of [1, 2]) add(op, specs(...new Array(count).fill('int32')));

/** The inputs with each other dtype: for one of them, and for all that have the dtype of that one. */
function variantsOf(inputs) {
  const changed = (dtype, isChosen) =>
    inputs.map((input, i) => ({ dtype: isChosen(input, i) ? dtype : input.dtype, shape: input.shape }));
  const variants = inputs.flatMap((chosen, at) =>
    DTYPE_NAMES.flatMap((dtype) => [
      changed(dtype, (_, i) => i === at),
      changed(dtype, (input) => input.dtype === chosen.dtype),
    ]),
  );
  return inputs.length === 0
    ? [[]]
    : [...new Map(variants.map((each) => [JSON.stringify(each), each])).values()];
}

function isAdmitted(op, inputs, attrs) {
  const fills = inputs.map((spec) => ({ op: 'Fill', attrs: { ...spec, value: 1 }, inputs: [] }));
  const nodes = [...fills, { op, attrs, inputs: inputs.map((_, i) => i) }].map((node, output) => ({
    ...node,
    output,
    label: op,
  }));
  try {
    return new Validator({ info: options }).program({ nodes, released: [], collected: [], forgotten: [] });
  } catch (error) {
    expect(error.code).toBe('INVALID_ARGUMENT');
    return false;
  }
}

test.each(Object.keys(CONTRACTS).filter((op) => hasKernel(op, options.device)))(
  '%s runs with all the dtypes that a server admits',
  async (op) => {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    let admitted = 0;
    for (const { inputs: fitting, attrs } of uses.get(op)) {
      for (const inputs of variantsOf(fitting).filter((each) => isAdmitted(op, each, attrs))) {
        admitted++;
        const ones = ({ dtype, shape }) => gw.tensor(new Uint8Array(sizeOf(shape)).fill(1), shape, dtype);
        const run = () =>
          tensorsOf(enqueue(op, handlesOf(inputs.map(ones)), attrs, gw.scalar(0).handle.device));
        // A kernel may find an index out of range.
        const failure = await gw
          .read(run)
          .then(gw.sync)
          .catch((error) => error);
        if (failure)
          expect(`${inputs.map(({ dtype }) => dtype)}: ${failure.message}`).toMatch(/out of range/);
      }
    }
    expect(admitted).toBeGreaterThan(0);
  },
);
