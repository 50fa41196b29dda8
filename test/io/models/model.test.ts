import { join } from 'node:path';
import * as gw from 'gradwire';
import { Graph, Session } from 'gradwire/graph';
import { loadModel } from 'gradwire/io';
import { sgd } from 'gradwire/nn';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../../support/engine.js';
import { expectClose, expectRejection, expectThrow } from '../../support/values.js';
import { constant, graphDef, INT32, node, placeholder } from './graphs.js';
import { expectTensors, readPack, tensorOf } from './pack.js';

useEngine();

const cases = readPack(join(import.meta.dirname, 'fixtures.gz'));
const classifier = cases['a classifier'];
const [
  ,
  {
    inputs: [image],
    outputs: expected,
  },
] = classifier.runs;

test('a model lists its inputs, outputs, signatures and variables', async () => {
  using model = await loadModel(classifier.files);
  expect(Object.keys(model.inputs)).toEqual(['image']);
  expect(model.inputs.image).toMatchObject({ dtype: 'float32', shape: [-1, 8, 8, 3] });
  expect(model.outputs.scores.shape).toEqual([-1, 3]);
  expect(model.signatures).toEqual(['serve', 'serving_default']);
  expect(Object.keys(model.variables).filter((name) => name.endsWith('kernel'))).toEqual(
    ['stem', 'depthwise', 'features', 'head'].map((layer) => `${layer}/kernel`),
  );
  expect(model.variables['stem/kernel']).toMatchObject({ shape: [3, 3, 3, 4], trainable: true });
  expect(model.variables['norm/moving_mean'].trainable).toBe(false);
  expect(model.graph.nodes.filter(({ op }) => /Call|Restore/.test(op))).toEqual([]);
});

test('positional inputs keep the order of the Python function, not of the alphabet', async () => {
  using model = await loadModel(cases['merging and attention'].files);
  expect(Object.keys(model.inputs)).toEqual(['z', 'a']);
});

test('run gives inner activations, and takes values for them', async () => {
  using model = await loadModel(classifier.files);
  const { name } = model.graph.nodes.find((each) => /features.*Relu/.test(each.name));
  const inner = model.run({ image: tensorOf(image) }, { outputs: [name, 'features'] });
  await expectTensors(inner, { [name]: expected.features, features: expected.features });
  await expectTensors(model.run({ [name]: inner[name] }, { outputs: ['scores'] }), {
    scores: expected.scores,
  });
});

test('an int32 tensor or plain values stand for float inputs', async () => {
  using model = await loadModel(graphDef([placeholder('x'), node('y', 'Square', ['x'])]));
  await expectClose(model.predict(gw.tensor([2, 3], [2], 'int32')), [4, 9]);
  await expectClose(model.run({ 'x:0': [1.5] }).y, [2.25]);
});

test('wrong inputs are refused by name', async () => {
  const model = await loadModel(classifier.files);
  expectThrow(() => model.predict(), 'INVALID_ARGUMENT', /takes 1 input \("image"\), not 0/);
  expectThrow(
    () => model.predict(gw.zeros([8, 8, 3])),
    'INVALID_ARGUMENT',
    /\[\?, 8, 8, 3\], not float32 \[8, 8, 3\]/,
  );
  expectThrow(() => model.run({ photo: 1 }), 'INVALID_ARGUMENT', /"photo".*inputs are "image"/);
  expectThrow(() => model.run({}), 'INVALID_ARGUMENT', /image.*must be fed/);
  model.dispose();
  expectThrow(() => model.predict(tensorOf(image)), 'FAILED_PRECONDITION', /disposed/);
});

test('a signature and its outputs can be chosen, and only what they need must be supported', async () => {
  const { files } = cases.assignments;
  await expectRejection(
    loadModel(files),
    'INVALID_ARGUMENT',
    /several signatures.*"accumulate", "noise", "other", "rows"/,
  );
  await expectRejection(loadModel(files, { signature: 'x' }), 'NOT_FOUND', /no signature "x"/);
  await expectRejection(loadModel(files, { signature: 'rows', outputs: ['x'] }), 'NOT_FOUND', /no output/);
  using model = await loadModel(files, { signature: 'other', outputs: ['twice'] });
  await expectClose(model.predict([1, 2]), [2, 4]);
});

test('every unsupported op is listed at once, before any weight is opened', async () => {
  const files = { 'saved_model.pb': cases.assignments.files['saved_model.pb'] };
  await expectRejection(loadModel(files, { signature: 'other' }), 'UNIMPLEMENTED', /: AsString$/);
});

test('random ops draw anew at each run, unless they have a seed', async () => {
  using model = await loadModel(cases.assignments.files, { signature: 'noise' });
  const [first, second] = [0, 1].map(() => model.predict(gw.zeros([4000])));
  expect(await first.seeded.array()).toEqual(await second.seeded.array());
  expect(await first.fresh.array()).not.toEqual(await second.fresh.array());
  expect(await first.seeded.mean().item()).toBeCloseTo(0.5, 1);
  expect(await first.fresh.square().mean().item()).toBeCloseTo(1, 0);
});

test('a size that depends on the values of an input is refused', async () => {
  const nodes = [placeholder('x'), placeholder('size', [1], INT32), node('y', 'Reshape', ['x', 'size'])];
  using model = await loadModel(graphDef(nodes));
  expectThrow(() => model.predict([1, 2], [2]), 'UNIMPLEMENTED', /"y".*the shape may depend on the sizes/);
});

test('a constant that decides a size stays a constant in a frozen graph', async () => {
  const nodes = [
    placeholder('x'),
    constant('factor', [1], { floatVal: [2] }),
    constant('gain', [1], { floatVal: [3] }),
    node('count', 'Cast', ['factor'], { DstT: { type: INT32 } }),
    node('tiled', 'Tile', ['x', 'count']),
    node('y', 'Mul', ['tiled', 'gain']),
  ];
  using model = await loadModel(graphDef(nodes));
  expect(Object.keys(model.variables)).toEqual(['gain']);
  await expectClose(model.predict([1, 2]), [3, 6, 3, 6]);
});

test('shape arithmetic runs no kernel', async () => {
  const index = (name, value) => constant(name, [1], { intVal: [value] }, INT32);
  const nodes = [
    placeholder('x', [-1, -1]),
    index('zero', 0),
    index('one', 1),
    node('shape', 'Shape', ['x']),
    node('width', 'GatherV2', ['shape', 'one', 'zero']),
    node('size', 'Prod', ['shape', 'zero'], { keep_dims: { b: true } }),
    node('height', 'FloorDiv', ['size', 'width']),
    node('turned', 'ConcatV2', ['width', 'height', 'zero']),
    node('flat', 'Reshape', ['x', 'turned']),
    node('y', 'Neg', ['flat']),
  ];
  using model = await loadModel(graphDef(nodes));
  const x = gw.tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]);
  expect(await model.predict(x).array()).toEqual([
    [-1, -2],
    [-3, -4],
    [-5, -6],
  ]);
  expect((await costOf(() => model.predict(x).data())).dispatches).toBe(1);
});

for (const name of ['a classifier', 'a classifier, frozen', 'a classifier, web']) {
  test(`${name} is fine-tuned inside jit`, async () => {
    using model = await loadModel(cases[name].files);
    const head = Object.values(model.variables).filter((variable) => /head/.test(variable.name));
    expect(head.map(({ trainable }) => trainable)).toEqual([0, 1].map(() => name === 'a classifier'));
    for (const variable of head) variable.trainable = true;
    const optimizer = sgd({ learningRate: 0.2 });
    const scoresOf = (x) => Object.values(model.predict(x)).find(({ shape }) => shape[1] === 3);
    using step = gw.jit((x) => optimizer.minimize(() => scoresOf(x).gather([1], 1).log().mean().neg(), head));
    const x = tensorOf(image);
    const losses = await Promise.all(Array.from({ length: 30 }, () => step(x).item()));
    expect(losses[29]).toBeLessThan(losses[0] / 3);
    expect(await scoresOf(x).argMax(1).array()).toEqual([1, 1, 1]);
  });
}

for (const name of ['a classifier, web', 'masked text', 'branches and counted loops', 'preprocessing']) {
  test(`the graph of ${name} is stored as JSON and opened again`, async () => {
    using model = await loadModel(cases[name].files);
    const { inputs, outputs } = cases[name].runs[0];
    const session = new Session(Graph.parse(await model.graph.serialize()));
    const feeds = Object.values(model.inputs).map((input, i) => [input.name, tensorOf(inputs[i])]);
    const fetches = Object.entries(model.outputs).map(([key, output]) => [key, output.name]);
    await expectTensors(session.run(Object.fromEntries(fetches), Object.fromEntries(feeds)), outputs);
  });
}

test('symbolic gradients go through a loaded graph', async () => {
  using model = await loadModel(classifier.files);
  const { graph, outputs } = model;
  const squares = Object.values(outputs).map((output) => graph.op('square', [output]));
  const [slope] = graph.gradients(squares, 'stem/kernel');
  const results = model.run({ image: tensorOf(image) }, { outputs: [slope.name] });
  await expectTensors(results, { [slope.name]: classifier.gradients['stem/kernel'] }, 1e-4);
});

test('a TensorFlow.js graph may spell its bytes, dtypes and floats as any converter has', async () => {
  const dtype = { type: 'DT_FLOAT' };
  const tensor = (values) => ({ dtype, value: { tensor: { dtype: 1, tensorShape: {}, ...values } } });
  const nodes = [
    node('x', 'Placeholder', [], {
      dtype: { type: 'DT_FLOAT_REF' },
      shape: { shape: { dim: [{ size: '-1' }] } },
    }),
    node('largest', 'Const', [], tensor({ floatVal: [3.4028235e38] })),
    node('two', 'Const', [], tensor({ tensorContent: [0, 0, 0, 0x40] })),
    node('capped', 'Minimum', ['x', 'largest'], { _class: { list: { s: [[97], 'Yg=='] } } }),
    node('checked', 'CheckNumerics', ['capped'], { message: { s: [104, 105] } }),
    node('y', 'RealDiv', ['checked', 'two']),
  ];
  using model = await loadModel(new TextEncoder().encode(JSON.stringify({ modelTopology: { node: nodes } })));
  using y = model.predict([6, Infinity]);
  expect(await y.array()).toEqual([3, 2 ** 127 - 2 ** 103]);
  expect(model.graph.output('checked').node.attrs.message).toBe('hi');
});

test('runAsync runs the ops whose sizes depend on values', async () => {
  const nodes = [
    placeholder('x'),
    placeholder('size', [2], INT32),
    node('unique', 'Unique', ['x']),
    node('at', 'Where', ['unique']),
    node('kept', 'GatherNd', ['unique', 'at']),
    node('y', 'Reshape', ['kept', 'size']),
    node('places', 'Identity', ['unique:1']),
    constant('boxes', [3, 4], { floatVal: [0, 0, 1, 1, 0, 0.1, 1, 1.1, 5, 5, 6, 6] }),
    constant('most', [], { intVal: [3] }, INT32),
    node('best', 'NonMaxSuppressionV2', ['boxes', 'kept', 'most', 'half']),
    constant('half', [], { floatVal: [0.5] }),
  ];
  using model = await loadModel(graphDef(nodes));
  const { y, places, best } = await model.runAsync({ x: [2, 0, 7, 2, 3, 7], size: [-1, 1] });
  expect([await y.array(), await places.array(), await best.array()]).toEqual([
    [[2], [7], [3]],
    [0, 1, 2, 0, 3, 2],
    [1, 2],
  ]);
});
