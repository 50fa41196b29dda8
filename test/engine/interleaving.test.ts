// Ops, assignments, releases and batch boundaries in random order, against plain arrays. What the planner fuses,
// reuses or updates in place must never show in a value.

import fc from 'fast-check';
import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { range } from '../support/values.js';

useEngine();

const SIDE = 20;
const matrix = (entry) => range(SIDE).map((i) => range(SIDE).map((j) => entry(i, j)));
const total = (term) => range(SIDE).reduce((sum, k) => sum + term(k), 0);

/** Each op, and the entry that it should give. The values stay small and whole, so they are exact. */
const OPS = {
  sub: [(a, b) => a.sub(b), (a, b) => (i, j) => a[i][j] - b[i][j]],
  maximum: [(a, b) => a.maximum(b), (a, b) => (i, j) => Math.max(a[i][j], b[i][j])],
  increment: [(a) => a.add(1), (a) => (i, j) => a[i][j] + 1],
  constant: [(a) => gw.onesLike(a), () => () => 1],
  clone: [(a) => a.clone(), (a) => (i, j) => a[i][j]],
  transpose: [(a) => a.transpose(), (a) => (i, j) => a[j][i]],
  reverse: [(a) => a.reverse(1), (a) => (i, j) => a[i][SIDE - 1 - j]],
  firstRow: [(a) => a.slice(0, 1).broadcastTo(a.shape), (a) => (_, j) => a[0][j]],
  lessRowMax: [(a, b) => a.sub(b.max(1, true)), (a, b) => (i, j) => a[i][j] - Math.max(...b[i])],
  product: [
    (a, b) => a.sign().matMul(b.sign()),
    (a, b) => (i, j) => total((k) => Math.sign(a[i][k] * b[k][j])),
  ],
  halves: [
    (a, b) => gw.concat([a.slice(8), b.slice(0, 8)]),
    (a, b) => (i, j) => (i < 12 ? a[i + 8][j] : b[i - 12][j]),
  ],
  update: [
    (a, b) => a.sliceUpdate(b.slice(0, 2), 1),
    (a, b) => (i, j) => (i === 1 || i === 2 ? b[i - 1][j] : a[i][j]),
  ],
};

const action = fc.record({
  kind: fc.constantFrom(
    'op',
    'op',
    'op',
    'replace',
    'replace',
    'assign',
    'assign',
    'variable',
    'dispose',
    'yield',
    'read',
    'sync',
  ),
  op: fc.constantFrom(...Object.keys(OPS)),
  picks: fc.tuple(fc.nat(4), fc.nat(9)),
});

async function play(actions) {
  const values = matrix((i, j) => ((i * 7 + j * j) % 11) - 5);
  const variables = [{ tensor: gw.tidy(() => gw.variable(values)), values }];
  const tensors = [{ tensor: gw.tensor(values), values }];
  const reads = [];
  const read = ({ tensor, values }) =>
    reads.push(tensor.array().then((got) => expect(`${got}`).toBe(`${values}`)));

  for (const { kind, op, picks } of actions) {
    const all = tensors.toReversed().toSpliced(1, 0, ...variables);
    const [picked, other] = picks.map((pick) => all[pick % all.length]);
    const variable = variables[picks[0] % variables.length];
    const first = kind === 'assign' && picks[1] % 3 > 0 ? variable : picked;
    const [run, entry] = OPS[op];
    const [compute, next] = [
      () => run(first.tensor, other.tensor),
      matrix(entry(first.values, other.values)),
    ];

    if (kind === 'op' || kind === 'replace') tensors.push({ tensor: gw.tidy(compute), values: next });
    if (kind === 'variable') variables.push({ tensor: gw.variable(picked.tensor), values: picked.values });
    if (kind === 'assign') {
      gw.tidy(() => variable.tensor.assign(compute()));
      variable.values = next;
    }
    if ((kind === 'dispose' || kind === 'replace') && tensors.length > 1 && tensors.includes(picked)) {
      tensors.splice(tensors.indexOf(picked), 1)[0].tensor.dispose();
    }
    if (kind === 'read') read(picked);
    if (kind === 'yield') await Promise.resolve();
    if (kind === 'sync') await gw.sync();
  }
  [...tensors, ...variables].forEach(read);
  gw.dispose([tensors, variables]);
  await Promise.all(reads);
}

test('every value is what plain arrays give', () =>
  fc.assert(fc.asyncProperty(fc.array(action, { maxLength: 40, size: 'max' }), play), {
    seed: 4,
    numRuns: Number(process.env.GRADWIRE_RUNS ?? 25),
  }));
