// Work that fills a real GPU, as plain data, so that Python can be given it too.

import { RandomData, sizeOf, type HostArray } from '../workloads/data.js';

/** Its values are `shift + scale * noise`, or with `classes`, labels. */
export interface Input {
  readonly shape: number[];
  readonly scale?: number;
  readonly shift?: number;
  readonly classes?: number;
}

export type Computed =
  'matmul' | 'conv' | 'conv-gradients' | 'attention' | 'attention-gradients' | 'add' | 'softmax';

/** Their inputs are examples, labels and weights, and their one output is the loss. */
export type Trained = 'resnet' | 'gpt';

export interface Row {
  readonly title: string;
  readonly work: Computed | Trained;
  /** Images have their channels last, and filters are [height, width, in, out]. */
  readonly inputs: Input[];
  readonly stride?: number;
  /** How many times a step does the work before it waits, so that the wait is a small part. */
  readonly repeats: number;
  /** For memory-bound work, what it must read and write. */
  readonly bytes?: number;
  /** The share of PyTorch's speed that it should have. */
  readonly ofPyTorch?: number;
  readonly overJax?: number;
}

export const COPY_SHARE_TARGET = 0.75;
export const HEAD_DEPTH = 64;
export const RESNET_STRIDES = [1, 1, 2, 1, 2, 1, 2, 1];

/** Its length is prime, so that no two rows of a matrix repeat each other. */
export const NOISE = new RandomData().uniform([65521]).data;

/** The array of the input at `index` of a row. pytorch.py makes the same. */
export function arrayOf({ shape, scale = 1, shift = 0, classes }: Input, index: number): HostArray {
  const data = classes ? new Int32Array(sizeOf(shape)) : new Float32Array(sizeOf(shape));
  for (let i = 0; i < data.length; i++) {
    const noise = NOISE[(i + 1009 * index) % NOISE.length];
    data[i] = classes ? Math.abs(noise) * (classes - 1) : shift + scale * noise;
  }
  return { data, shape };
}

const plain = (...shapes: number[][]): Input[] => shapes.map((shape) => ({ shape }));
const kernel = (...shape: number[]): Input => ({ shape, scale: Math.sqrt(3 / sizeOf(shape.slice(0, -1))) });
const bias = (size: number): Input => ({ shape: [size], scale: 0.1 });
const dense = (from: number, to: number): Input[] => [kernel(from, to), bias(to)];
const norm = (size: number): Input[] => [{ ...bias(size), shift: 1 }, bias(size)];

/** Each convolution has a batch norm. A block that strides has a third one, on its shortcut. */
function resNetWeights(width: number): Input[] {
  const unit = (size: number, from: number, to: number): Input[] => [
    kernel(size, size, from, to),
    ...norm(to),
  ];
  const weights = unit(7, 3, width);
  for (const stride of RESNET_STRIDES) {
    const [from, to] = [width, (width *= stride)];
    weights.push(...unit(3, from, to), ...unit(3, to, to), ...(stride > 1 ? unit(1, from, to) : []));
  }
  return [...weights, ...dense(width, 1000)];
}

/** The two embeddings; each block's norm, four layers of attention, norm and network; and a last norm. */
function gptWeights(layers: number, width: number, tokens: number, vocabulary: number): Input[] {
  const attention = [1, 2, 3, 4].flatMap(() => dense(width, width));
  const block = [
    ...norm(width),
    ...attention,
    ...norm(width),
    ...dense(width, 4 * width),
    ...dense(4 * width, width),
  ];
  const embeddings = [vocabulary, tokens].map((count) => ({ shape: [count, width], scale: 0.03 }));
  return [...embeddings, ...Array.from({ length: layers }, () => block).flat(), ...norm(width)];
}

function convolutions(
  name: string,
  images: number[],
  size: number,
  filters: number,
  stride: number,
): [string, Row][] {
  const [batch, side, , channels] = images;
  const inputs = [...plain(images), kernel(size, size, channels, filters)];
  const title = `${size} x ${size} convolution of [${images.join(', ')}] to ${filters}, stride ${stride}`;
  const row: Row = { title, work: 'conv', inputs, stride, repeats: 10, ofPyTorch: 0.5 };
  const dy = plain([batch, Math.ceil(side / stride), Math.ceil(side / stride), filters]);
  const withGradients = { title: 'The same with both gradients', inputs: [...inputs, ...dy] };
  return [
    [name, row],
    [`${name}-gradients`, { ...row, ...withGradients, work: 'conv-gradients' }],
  ];
}

/** `isSmall` shrinks every row, so that a software adapter can check that they all run and agree. */
export function rowsOf(isSmall: boolean): Record<string, Row> {
  const sized = (full: number, small: number): number => (isSmall ? small : full);
  const [side, columns, count] = [sized(4096, 128), sized(11008, 344), sized(2 ** 26, 2 ** 16)];
  const [batch, pixels, width] = [sized(32, 2), sized(224, 64), sized(64, 8)];
  const images = (shrink: number, channels: number): number[] => [
    batch,
    pixels / shrink,
    pixels / shrink,
    channels,
  ];
  const heads = [sized(4, 1), sized(12, 2), sized(2048, 96), HEAD_DEPTH];
  const ids = { shape: [sized(4, 2), sized(1024, 32)], classes: sized(50257, 257) };
  const step = { repeats: 1, ofPyTorch: 0.4, overJax: 2 };
  const attending = { repeats: 4, ofPyTorch: 0.4 };
  return {
    matmul: {
      title: `matmul ${side}`,
      work: 'matmul',
      inputs: plain([side, side], [side, side]),
      repeats: 4,
      ofPyTorch: 0.5,
    },
    'matmul-row': {
      title: `One row by [${side}, ${columns}]`,
      work: 'matmul',
      inputs: plain([1, side], [side, columns]),
      repeats: sized(100, 4),
      bytes: 4 * side * columns,
    },
    ...Object.fromEntries([
      ...convolutions('conv-stem', images(1, 3), 7, width, 2),
      ...convolutions('conv-early', images(4, width), 3, width, 1),
      ...convolutions('conv-strided', images(8, 2 * width), 3, 4 * width, 2),
      ...convolutions('conv-late', images(32, 8 * width), 3, 8 * width, 1),
    ]),
    attention: {
      title: `Causal attention of [${heads.join(', ')}]`,
      work: 'attention',
      inputs: plain(heads, heads, heads),
      ...attending,
    },
    'attention-gradients': {
      title: 'The same with its gradients',
      work: 'attention-gradients',
      inputs: plain(heads, heads, heads, heads),
      ...attending,
    },
    add: {
      title: `a + b of ${count} values`,
      work: 'add',
      inputs: plain([count], [count]),
      repeats: 4,
      bytes: 12 * count,
    },
    softmax: {
      title: `softmax of [${count / side}, ${side}]`,
      work: 'softmax',
      inputs: plain([count / side, side]),
      repeats: 4,
      bytes: 8 * count,
    },
    resnet: {
      title: `ResNet-18 SGD step, batch ${batch}`,
      work: 'resnet',
      inputs: [...plain(images(1, 3)), { shape: [batch], classes: 1000 }, ...resNetWeights(width)],
      ...step,
    },
    gpt: {
      title: `GPT-2${isSmall ? '' : ' 124M'} SGD step, ${ids.shape.join(' x ')} tokens`,
      work: 'gpt',
      inputs: [ids, ids, ...gptWeights(sized(12, 2), sized(768, 128), ids.shape[1], ids.classes)],
      ...step,
    },
  };
}
