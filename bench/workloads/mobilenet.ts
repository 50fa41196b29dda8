// MobileNetV2 as a TensorFlow.js graph model, in the form that its converter gives: each batch norm folded into its
// convolution, which is fused with its bias and its ReLU6.

import type { HostArray, RandomData } from './data.js';

const SIDE = 224;
const CLASSES = 1000;

/** The expansion, the channels, the number of blocks and the first stride of each stage. */
const STAGES = [
  [1, 16, 1, 1],
  [6, 24, 2, 2],
  [6, 32, 3, 2],
  [6, 64, 4, 2],
  [6, 96, 3, 1],
  [6, 160, 3, 2],
  [6, 320, 1, 1],
];

/** The network up to its last feature maps, in an engine's own terms. */
export function mobileNetMaps<Value>(
  image: Value,
  convolve: (x: Value, filterShape: number[], stride: number, isClipped: boolean) => Value,
  add: (a: Value, b: Value) => Value,
): Value {
  let [x, channels] = [convolve(image, [3, 3, 3, 32], 2, true), 32];
  for (const [expansion, made, blocks, firstStride] of STAGES) {
    for (let block = 0; block < blocks; block++, channels = made) {
      const wide = channels * expansion;
      const expanded = expansion > 1 ? convolve(x, [1, 1, channels, wide], 1, true) : x;
      const filtered = convolve(expanded, [3, 3, wide, 1], block === 0 ? firstStride : 1, true);
      const projected = convolve(filtered, [1, 1, wide, made], 1, false);
      x = block === 0 ? projected : add(x, projected);
    }
  }
  return convolve(x, [1, 1, channels, 1280], 1, true);
}

interface Node {
  readonly name: string;
  readonly op: string;
  readonly input?: string[];
  readonly attr: Record<string, unknown>;
}

const FLOAT = { type: 'DT_FLOAT' };
const text = (value: string): unknown => ({ s: btoa(value) });
const numbers = (...values: number[]): unknown => ({ list: { i: values.map(String) } });
const shapeOf = (sizes: readonly number[]): unknown => ({
  dim: sizes.map((size) => ({ size: String(size) })),
});

class Network {
  readonly nodes: Node[] = [
    {
      name: 'image',
      op: 'Placeholder',
      attr: { dtype: FLOAT, shape: { shape: shapeOf([-1, SIDE, SIDE, 3]) } },
    },
  ];
  readonly weights: { name: string; shape: number[]; dtype: string }[] = [];

  constructor() {
    const maps = mobileNetMaps('image', this.#convolve.bind(this), (a, b) => this.#add('AddV2', [a, b]));
    const features = this.#add('Mean', [maps, this.#weight([2], 'int32')]);
    this.#fused('_FusedMatMul', features, [1280, CLASSES], false);
  }

  #add(op: string, input: string[], attr: Node['attr'] = { T: FLOAT }): string {
    const name = `${op.replace('_', '')}_${this.nodes.length}`;
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  #weight(shape: number[], dtype = 'float32'): string {
    const type = dtype === 'int32' ? 'DT_INT32' : FLOAT.type;
    const name = this.#add('Const', [], {
      dtype: { type },
      value: { tensor: { dtype: type, tensorShape: shapeOf(shape) } },
    });
    this.weights.push({ name, shape, dtype });
    return name;
  }

  #fused(op: string, x: string, shape: number[], isClipped: boolean, attr: Node['attr'] = {}): string {
    const steps = (isClipped ? ['BiasAdd', 'Relu6'] : ['BiasAdd']).map((step) => btoa(step));
    const inputs = [x, this.#weight(shape), this.#weight([shape.at(isDepthwise(shape) ? -2 : -1)!])];
    return this.#add(op, inputs, {
      T: FLOAT,
      num_args: { i: '1' },
      fused_ops: { list: { s: steps } },
      ...attr,
    });
  }

  #convolve(x: string, shape: number[], stride: number, isClipped: boolean): string {
    return this.#fused(
      isDepthwise(shape) ? 'FusedDepthwiseConv2dNative' : '_FusedConv2D',
      x,
      shape,
      isClipped,
      {
        strides: numbers(1, stride, stride, 1),
        dilations: numbers(1, 1, 1, 1),
        padding: text('SAME'),
        data_format: text('NHWC'),
      },
    );
  }
}

const isDepthwise = (filter: readonly number[]): boolean => filter[3] === 1;

/** An image, and then the weights. Their scale keeps the image's signal alive to the last layer. */
export function mobileNetInputs(random: RandomData): HostArray[] {
  const weights = new Network().weights.map(({ shape, dtype }): HostArray => {
    if (dtype === 'int32') return { data: Int32Array.of(1, 2), shape };
    const terms = shape.slice(0, isDepthwise(shape) ? 2 : -1).reduce((count, size) => count * size, 1);
    const limit = shape.length === 1 ? 0.1 : Math.sqrt(4.5 / terms);
    return random.uniform(shape, -limit, limit);
  });
  return [random.uniform([1, SIDE, SIDE, 3]), ...weights];
}

export interface GraphModelFiles {
  readonly modelTopology: object;
  readonly weightSpecs: Network['weights'];
  readonly weightData: ArrayBuffer;
}

export function mobileNetFiles(arrays: readonly HostArray[]): GraphModelFiles {
  const { nodes, weights } = new Network();
  const bytes = new Uint8Array(arrays.reduce((total, { data }) => total + data.byteLength, 0));
  let at = 0;
  for (const { data } of arrays) {
    bytes.set(new Uint8Array(data.buffer), at);
    at += data.byteLength;
  }
  return {
    modelTopology: { node: nodes, versions: { producer: 2000 } },
    weightSpecs: weights,
    weightData: bytes.buffer,
  };
}
