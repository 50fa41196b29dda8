// Seeded inputs, made on the host so that every engine gets the same bits.

import seedrandom from 'seedrandom';

export interface HostArray {
  readonly data: Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer>;
  readonly shape: number[];
}

export const sizeOf = (shape: readonly number[]): number => shape.reduce((size, each) => size * each, 1);

const dot = (a: number[], b: number[]): number => a.reduce((sum, each, i) => sum + each * b[i], 0);

export class RandomData {
  readonly #next = seedrandom.alea('gradwire');

  uniform(shape: number[], low: number = -1, high: number = 1): HostArray {
    const data = new Float32Array(sizeOf(shape)).map(() => low + (high - low) * this.#next());
    return { data, shape };
  }

  labels(count: number, classes: number): HostArray {
    return { data: new Int32Array(count).map(() => Math.floor(classes * this.#next())), shape: [count] };
  }

  /** A kernel, with its outputs on the last axis, and its bias. The scale keeps activations near 1. */
  layer(shape: number[]): HostArray[] {
    const limit = Math.sqrt(3 / sizeOf(shape.slice(0, -1)));
    return [this.uniform(shape, -limit, limit), this.uniform(shape.slice(-1), -0.1, 0.1)];
  }

  /** A long chain of products with an orthogonal matrix neither overflows nor fades to zero. */
  orthogonal(size: number): HostArray {
    const rows: number[][] = [];
    while (rows.length < size) {
      let row = Array.from(this.uniform([size]).data);
      for (const earlier of rows) {
        const overlap = dot(row, earlier);
        row = row.map((value, i) => value - overlap * earlier[i]);
      }
      const length = Math.hypot(...row);
      rows.push(row.map((value) => value / length));
    }
    return { data: new Float32Array(rows.flat()), shape: [size, size] };
  }
}

export function oneHot({ data: labels }: HostArray, classes: number): HostArray {
  const data = new Float32Array(labels.length * classes);
  labels.forEach((label, row) => (data[row * classes + label] = 1));
  return { data, shape: [labels.length, classes] };
}

export function transposed({ data, shape }: HostArray, axes: number[]): HostArray {
  const strides = axes.map((axis) => sizeOf(shape.slice(axis + 1)));
  const sizes = axes.map((axis) => shape[axis]);
  const moved = data.map((_, index) => {
    let source = 0;
    for (let axis = sizes.length - 1, rest = index; axis >= 0; rest = Math.floor(rest / sizes[axis--])) {
      source += (rest % sizes[axis]) * strides[axis];
    }
    return data[source];
  });
  return { data: moved, shape: sizes };
}
