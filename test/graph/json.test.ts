import fc from 'fast-check';
import * as gw from 'gradwire';
import { Graph, GraphFunction, Session } from 'gradwire/graph';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow } from '../support/values.js';
import { allCases, reopened, stored } from './cases.js';
import { checksOf, runCheck } from '../conformance/check.mjs';

useEngine();

const RUNS = Number(process.env.GRADWIRE_RUNS || 100) * (onCpu ? 30 : 2);

const withNodes = (nodes, rest) => JSON.stringify({ format: 'gradwire-graph', version: 1, nodes, ...rest });

test('a placeholder, a constant and their sum are three nodes', async () => {
  const graph = new Graph();
  graph.op('addN', [
    graph.placeholder('int32', null, { name: 'feed' }),
    graph.constant(3, { dtype: 'int32' }),
  ]);
  const scalar = { dtype: 'int32', shape: [] };
  const unknown = { dtype: 'int32', shape: null };
  expect(JSON.parse(await graph.serialize()).nodes).toEqual([
    { name: 'feed', op: 'Placeholder', attrs: unknown, outputs: [unknown] },
    {
      name: 'Const',
      op: 'Const',
      attrs: { value: { $tensor: { ...scalar, data: 'AwAAAA==' } } },
      outputs: [scalar],
    },
    { name: 'addN', op: 'addN', inputs: ['feed', 'Const'], outputs: [scalar] },
  ]);
});

test('NaN, the infinities and -0 are kept, in attributes, constants and variables', async () => {
  const [graph, odd] = [new Graph(), [NaN, Infinity, -Infinity, -0]];
  const ys = [graph.op('identity', [], { x: odd }), graph.constant(odd), graph.variable(gw.variable(odd))];
  const results = new Session(await reopened(graph)).run(ys.map(({ name }) => name));
  expect(await arraysOf(results)).toEqual([odd, odd, odd]);
});

test('__proto__ is an ordinary name', async () => {
  const graph = new Graph();
  graph.op('neg', [graph.placeholder('float32', [], { name: '__proto__' })], null, { name: 'toString' });
  const results = new Session(await reopened(graph)).run({ ['__proto__']: 'toString' }, { ['__proto__']: 2 });
  expect(await arraysOf(Object.values(results))).toEqual([-2]);
  const json = withNodes([{ name: 'a', op: 'NoOp', attrs: { ['__proto__']: { polluted: 1 } } }]);
  expectThrow(() => Graph.parse(json), 'INVALID_ARGUMENT', /no attribute "__proto__"/);
});

test('variables are stored as they were at the call, and one that two nodes share stays one', async () => {
  const [graph, w] = [new Graph(), gw.variable([true, false], false, 'flags')];
  for (const name of ['a', 'b']) graph.variable(w, { name });
  const json = graph.serialize();
  w.assign([false, true]);
  const [a, b] = Graph.parse(await json).nodes.map(({ attrs }) => attrs.variable);
  expect(a).toBe(b);
  expect([a.name, a.trainable, a.dtype, await a.array()]).toEqual(['flags', false, 'bool', [1, 0]]);
});

test('a gradient that JavaScript defines is never replaced by another', async () => {
  const clipped = gw.customGrad((x) => ({ value: x.mul(2), gradFunc: (dy) => dy }));
  const traced = GraphFunction.trace((x) => clipped(x), gw.scalar(1));
  const f = await stored(traced);
  expect(await arraysOf(f.call(4))).toEqual([8]);
  expectThrow(
    () => gw.grad((x) => f.call(x)[0])(gw.scalar(1)),
    'UNIMPLEMENTED',
    /customGrad was a JavaScript function/,
  );
  traced.graph.gradients(traced.outputs, traced.inputs);
  await expectRejection(traced.graph.serialize(), 'UNIMPLEMENTED', /node "gradients\/.*JSON cannot hold/);
});

test("a user's kernel runs in a graph, but is not stored", async () => {
  const wgsl = 'fn compute(index: i32) -> f32 { return x[index] + 1.0; }';
  const next = gw.defineOp({ name: 'next', inputs: ['x'], output: ([x]) => ({ shape: x.shape }), wgsl });
  const f = GraphFunction.trace(next, gw.zeros([2]));
  if (!onCpu) expect(await arraysOf(f.call([1, 2]))).toEqual([[2, 3]]);
  await expectRejection(f.graph.serialize(), 'UNIMPLEMENTED', /"next\/Custom".*WGSL/);
});

const neg = (name, input) => ({ name, op: 'neg', inputs: [input] });
const constant = (data, dtype = 'float32') => [
  { name: 'c', op: 'Const', attrs: { value: { $tensor: { dtype, shape: [], data } } } },
];

test.each([
  ['four zero bytes', '\0\0\0\0', /not JSON/],
  ['no string', {}, /must be a string/],
  ['another format', '{"node": []}', /format must be/],
  ['a newer version', withNodes([], { version: 3, more: 1 }), /version 3.*Update Gradwire/, 'UNIMPLEMENTED'],
  ['a wrong checksum', withNodes([], { checksum: '0' }), /damaged/],
  ['an unknown field', withNodes([{ ...neg('a', 'b'), input: [] }]), /node "a".*no field "input"/],
  ['a missing input', withNodes([neg('a', 'b')]), /"a" takes "b", which is not in the graph/],
  ['a repeated name', withNodes([neg('a', 'b'), neg('a', 'b')]), /two nodes are named "a"/],
  ['a cycle', withNodes([neg('a', 'b'), neg('b', 'a')]), /cycle: "a" takes "b" takes "a"/],
  ['a control cycle', withNodes([{ name: 'a', op: 'NoOp', controlInputs: ['a'] }]), /cycle: "a" takes "a"/],
  ['an unknown op', withNodes([{ name: 'a', op: 'Upload' }]), /node "a".*"Upload"/, 'NOT_FOUND'],
  ['too few bytes', withNodes(constant('AA==')), /node "c".*4 bytes, but has 1/],
  ['bad base64', withNodes(constant('%')), /node "c".*base64/],
  ['a bool of 3', withNodes(constant('AwAAAA==', 'bool')), /other than 0 and 1/],
  [
    'a missing function',
    withNodes([{ name: 'a', op: 'Call', attrs: { function: { $function: 0 } } }]),
    /no function 0/,
  ],
  [
    'deep nesting',
    `{"format":"gradwire-graph","version":1,"nodes":${'['.repeat(1e5)}${']'.repeat(1e5)}}`,
    /deep/,
  ],
])('%s is refused', (_, json, message, code = 'INVALID_ARGUMENT') => {
  expectThrow(() => Graph.parse(json), code, message);
});

// The first release of the format wrote this file. It must never be written again.
const FIXTURE = readFileSync(resolve(import.meta.dirname, 'version-1.json'), 'utf8');

async function runFixture(json) {
  const session = new Session(Graph.parse(json));
  try {
    const results = session.run(['loss', 'dw', 'step', 'loops/output_0', 'loops/output_1', 'call'], {
      x: [[1, 2]],
    });
    return await arraysOf(results);
  } finally {
    session.dispose();
  }
}

// With w = [[3], [4]]: loss = (x w)^2, dw = 2 (x w) x, and step = w - dw / 2. Then the running sums of x, times 2 since
// the last is positive; x doubled until its sum passes 20; and max(x, -Infinity) by a function.
const ANSWERS = [121, [[22], [44]], [[-8], [-18]], [2, 6], [[8, 16]], [[1, 2]]];

test('a file of version 1 opens and runs', async () => {
  expect(await runFixture(FIXTURE)).toEqual(ANSWERS);
});

// Nor must these, which hold the primitives and their attributes. Each is a function that a conformance check ran.
const TRACES = readFileSync(resolve(import.meta.dirname, 'version-1-primitives.jsonl'), 'utf8')
  .trim()
  .split('\n');

test('the primitives of version 1 keep their meaning', async () => {
  for (const json of TRACES) {
    const [[key, f]] = Graph.parse(json).functions;
    const [check, name] = key.split(/ (.*)/);
    const testCase = allCases.find((each) => each.name === name);
    await runCheck(
      gw,
      testCase,
      check,
      () =>
        (...xs) =>
          f.call(...xs),
    );
  }
});

const ODD_VALUES = [
  null,
  true,
  false,
  -1,
  0,
  1,
  2,
  3,
  5,
  0.5,
  1e3,
  2 ** 31,
  1e300,
  '',
  'x',
  'int32',
  'bool',
  'float32',
  'float16',
  'int64',
  'float64',
  'complex64',
  [],
  [0],
  [1, 1],
  {},
];

function placesIn(value, places = []) {
  for (const key of typeof value === 'object' && value ? Object.keys(value) : []) {
    places.push([value, key]);
    placesIn(value[key], places);
  }
  return places;
}

const change = fc.noBias(
  fc.record({ at: fc.nat(), from: fc.nat(), how: fc.nat(5), value: fc.constantFrom(...ODD_VALUES) }),
);

/** Replaces, nudges, drops or repeats one entry. */
function mutate(root, { at, from, how, value }) {
  const places = placesIn(root);
  const [[parent, key], [other, otherKey]] = [at, from].map((i) => places[i % places.length]);
  const twins = places.filter(([, each]) => each === key);
  const old = parent[key];
  if (how === 0) parent[key] = structuredClone(other[otherKey]);
  else if (how === 1) parent[key] = structuredClone(twins[from % twins.length][0][key]);
  else if (how === 2 && Array.isArray(parent)) parent.splice(key, 1, ...(from % 2 ? [] : [old, old]));
  else if (how === 2) delete parent[key];
  else if (how === 3 && typeof old === 'number') parent[key] += from % 2 ? 1 : -1;
  else parent[key] = structuredClone(value);
}

async function expectNoWorseThanRefusal(work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof gw.GradwireError) || error.code === 'INTERNAL') throw error;
  }
  await gw.sync().catch((error) => expect(error.code).not.toBe('INTERNAL'));
  await expectClose(gw.tensor([1, 2]).add(1), [2, 3]);
}

test('a damaged file gives the right result or an error', async () => {
  const compact = JSON.stringify(JSON.parse(FIXTURE));
  const edit = fc.noBias(fc.tuple(fc.nat(compact.length), fc.nat(2), fc.constantFrom('', ...'019-eA",:[}')));
  const damaged = fc.oneof(
    edit.map(([at, length, text]) => compact.slice(0, at) + text + compact.slice(at + length)),
    change.map((each) => {
      const contents = JSON.parse(FIXTURE);
      mutate(contents, each);
      return JSON.stringify(contents);
    }),
  );
  const check = (json) =>
    expectNoWorseThanRefusal(async () => expect(await runFixture(json)).toEqual(ANSWERS));
  await fc.assert(fc.asyncProperty(damaged, check), { seed: 7, numRuns: Math.ceil(RUNS / 3) });
});

test('without its checksum, a changed graph of any primitives runs or is refused, and the engine lives on', async () => {
  const files = [];
  const add = async (f, ...args) => {
    const { graph, outputs } = GraphFunction.trace(f, ...args);
    const { checksum: _checksum, ...contents } = JSON.parse(await graph.serialize());
    // Otherwise the stored shapes would give most changes away.
    for (const node of contents.nodes) delete node.outputs;
    files.push({ contents, outputs: outputs.map(({ name }) => name), args });
  };
  for (const testCase of allCases.filter(({ error }, i) => !error && (onCpu || i % 12 === 0))) {
    const check = checksOf(testCase).includes('gradient') ? 'gradient' : 'value';
    let added;
    await runCheck(
      gw,
      testCase,
      check,
      (f) =>
        (...xs) => ((added = add(f, ...xs)), f(...xs)),
    );
    await added;
  }
  const w = gw.variable([1, 2]);
  const loop = (x) =>
    gw.scan(
      (sum, row) => (
        w.assignAdd(row),
        [
          gw.cond(
            sum.less(2),
            () => row.sum(),
            () => sum,
          ),
          row,
        ]
      ),
      0,
      x,
    );
  for (let i = 0; i < files.length / 20; i++) await add(loop, gw.ones([3, 2]));

  let runs = 0;
  const check = ({ contents, outputs, args }, changes) =>
    expectNoWorseThanRefusal(async () => {
      const copy = structuredClone(contents);
      for (const each of changes) mutate(copy.functions.length > 0 ? copy : copy.nodes, each);
      const session = new Session(Graph.parse(JSON.stringify(copy)));
      const results = session.run(outputs, new Map(args.map((x, i) => [`input_${i}`, x])));
      await Promise.all(results.map((y) => y.data()));
      gw.dispose(results);
      session.dispose();
      runs++;
    });
  const property = fc.asyncProperty(
    fc.noBias(fc.constantFrom(...files)),
    fc.array(change, { minLength: 1, maxLength: 2 }),
    check,
  );
  await fc.assert(property, { seed: 8, numRuns: RUNS });
  expect(runs).toBeGreaterThan(RUNS / 20);
}, 600_000);
