// Writes TensorFlow.js layers models, with what it computes from them, in the form of ../models/packing.py.
// In a folder that has @tensorflow/tfjs installed: node generate-web.mjs web.gz

import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';

const tf = createRequire(`${process.cwd()}/`)('@tensorflow/tfjs');
const L = tf.layers;
const [cases, blobs] = [{}, []];
let [size, seed] = [0, 0];

const floats = (...shape) => tf.randomNormal(shape, 0, 0.5, 'float32', ++seed);
const blob = (bytes) => (blobs.push(bytes), [size, (size += bytes.length)]);
const stored = (x) => ({
  dtype: x.dtype,
  shape: x.shape,
  data: blob(Buffer.from(x.dataSync().slice().buffer)),
});

async function add(name, model, ...inputs) {
  model.setWeights(
    model.weights.map(({ name, shape }) =>
      name.includes('variance')
        ? floats(...shape)
            .abs()
            .add(0.5)
        : floats(...shape),
    ),
  );
  let files;
  const save = async ({ modelTopology, weightSpecs, weightData }) => {
    const json = JSON.stringify({
      modelTopology,
      weightsManifest: [{ paths: ['weights.bin'], weights: weightSpecs }],
    });
    files = { 'model.json': blob(Buffer.from(json)), 'weights.bin': blob(Buffer.from(weightData)) };
    return {};
  };
  await model.save(tf.io.withSaveHandler(save));
  const outputs = [model.predict(inputs)].flat().map(stored);
  cases[name] = { files, runs: [{ inputs: inputs.map(stored), outputs: { ...outputs } }] };
}

function functional(make, ...inputs) {
  const symbols = inputs.map(({ shape, dtype }) => tf.input({ shape: shape.slice(1), dtype }));
  return tf.model({ inputs: symbols, outputs: make(...symbols) });
}

const chain = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);

// Teachable Machine saves a sequential of two others, the first of which holds a functional model.
const images = floats(2, 8, 8, 3);
const backbone = functional((x) => {
  const y = chain(
    x,
    L.zeroPadding2d({
      padding: [
        [0, 1],
        [0, 1],
      ],
    }),
    L.conv2d({ filters: 4, kernelSize: 3, strides: 2, useBias: false, name: 'Conv1' }),
    L.batchNormalization(),
    L.reLU({ maxValue: 6 }),
  );
  return L.add().apply([
    y,
    chain(
      y,
      L.depthwiseConv2d({ kernelSize: 3, padding: 'same' }),
      L.batchNormalization({ name: 'block/norm' }),
    ),
  ]);
}, images);
const head = [
  L.dense({ units: 5, activation: 'relu', inputShape: [4] }),
  L.dropout({ rate: 0.2 }),
  L.dense({ units: 2, activation: 'softmax', useBias: false }),
];
const parts = [[backbone, L.globalAveragePooling2d({})], head].map((layers) => tf.sequential({ layers }));
await add('Teachable Machine', tf.sequential({ layers: parts }), images);

const imageLayers = [
  L.separableConv2d({ filters: 2, kernelSize: 3, depthMultiplier: 2 }),
  L.conv2dTranspose({ filters: 2, kernelSize: 3, strides: 2, padding: 'same' }),
  L.conv2d({ filters: 2, kernelSize: 2, dataFormat: 'channelsFirst', activation: 'hardSigmoid' }),
  L.upSampling2d({ size: [2, 3], interpolation: 'bilinear' }),
  L.maxPooling2d({ poolSize: 3, padding: 'same' }),
  L.cropping2D({
    cropping: [
      [1, 2],
      [0, 3],
    ],
  }),
  L.prelu({ sharedAxes: [1, 2] }),
  L.leakyReLU({ alpha: 0.1 }),
  L.thresholdedReLU({ theta: 0.2 }),
  L.layerNormalization(),
  L.rescaling({ scale: 2, offset: 1 }),
  L.timeDistributed({ layer: L.conv1d({ filters: 2, kernelSize: 2 }) }),
];
await add(
  'images',
  functional((x) => imageLayers.map((layer) => layer.apply(x)), images),
  images,
);

const ids = tf.tensor(
  [
    [3, 1, 4, 0, 0],
    [0, 2, 0, 5, 1],
  ],
  undefined,
  'int32',
);
const recurrent = (symbol) => {
  const x = L.embedding({ inputDim: 6, outputDim: 3, maskZero: true }).apply(symbol);
  const [outputs, ...state] = L.lstm({ units: 2, returnSequences: true, returnState: true }).apply(x);
  return [outputs, ...state, L.gru({ units: 2, goBackwards: true }).apply(x)];
};
await add('recurrent', functional(recurrent, ids), ids);

const steps = floats(2, 4, 3);
const wrapped = (x) => [
  L.bidirectional({ layer: L.simpleRNN({ units: 2, returnSequences: true }), mergeMode: 'concat' }).apply(x),
  ...L.rnn({ cell: [L.gruCell({ units: 3 }), L.lstmCell({ units: 2 })], returnState: true }).apply(x),
];
await add('wrapped and stacked', functional(wrapped, steps), steps);

const rows = [floats(2, 3), floats(2, 3)];
const tower = tf.sequential({ layers: [L.dense({ units: 3, activation: 'tanh', inputShape: [3] })] });
const shared = L.dense({ units: 3 });
await add(
  'shared and nested',
  functional(
    (a, b) => [L.concatenate().apply([tower.apply(a), tower.apply(b)]), chain(a, shared, shared)],
    ...rows,
  ),
  ...rows,
);

writeFileSync(
  process.argv[2],
  gzipSync(Buffer.concat([Buffer.from(`${JSON.stringify(cases)}\n`), ...blobs])),
);
