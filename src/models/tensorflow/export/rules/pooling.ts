import type { Window } from '../../../../protocol/primitives/kernels.js';
import { sizeOf, type Shape } from '../../../../protocol/shape.js';
import type { Attributes, Block, Value } from '../block.js';
import { imagesOf, isDilated, patchesOf, pixelsOf, slidingAttrs, tapsAlong } from './patches.js';
import { iota, KEEP_AXES, type Rules } from './rule.js';

/** The attributes for TensorFlow's own pooling, if that takes this window. */
function nativeAttrs(window: Window): Attributes | undefined {
  const attrs = slidingAttrs(window);
  return attrs.padding === 'EXPLICIT' || isDilated(window)
    ? undefined
    : { ...attrs, ksize: [1, ...window.size, 1] };
}

/** TensorFlow's kernel loses a NaN and turns minus infinity into a finite number. A second pool finds those windows. */
function nativeMaxPool(block: Block, x: Value, attrs: Attributes): Value {
  const isAboveAll = block.cast(block.op('NotEqual', [x, -Infinity]), 'float32');
  const kinds = block.op('MaxPool', [block.op('SelectV2', [block.op('IsNan', [x]), 2, isAboveAll])], attrs);
  const numbers = block.op('SelectV2', [
    block.op('Equal', [kinds, 0]),
    -Infinity,
    block.op('MaxPool', [x], attrs),
  ]);
  return block.op('SelectV2', [block.op('Equal', [kinds, 2]), NaN, numbers]);
}

/** The flat index of each window's last NaN, or else of the first of its largest values. */
function winnersOf(block: Block, patches: Value, largest: Value, images: Shape, window: Window): Value {
  const [{ input, output, size }, [batch, , , channels]] = [window, images];
  const area = sizeOf(input);
  const pixels = block.op('Reshape', [pixelsOf(block, window), [sizeOf(output), sizeOf(size), 1]]);
  const among = (fold: 'Min' | 'Max', flags: Value, none: number): Value =>
    block.op(fold, [block.op('SelectV2', [flags, pixels, none]), [2]]);
  const first = among('Min', block.op('Equal', [patches, largest]), area);
  const lastNaN = among('Max', block.op('IsNan', [patches]), -1);
  // A window that sees only padding names the pixel nearest to it.
  const [rows, columns] = [0, 1].map((axis) =>
    tapsAlong(window, axis).map((taps) => Math.min(taps.find((at) => at >= 0) ?? 0, input[axis] - 1)),
  );
  const corners = block.op('AddV2', [
    block.ints(
      rows.map((row) => row * input[1]),
      [rows.length, 1],
    ),
    columns,
  ]);
  const nearest = block.op('Reshape', [corners, [sizeOf(output), 1]]);
  const ofNumbers = block.op('SelectV2', [block.op('Less', [first, area]), first, nearest]);
  const pixel = block.op('SelectV2', [block.op('Less', [lastNaN, 0]), ofNumbers, lastNaN]);
  const inBatch = block.op('AddV2', [pixel, block.op('Mul', [iota(block, batch, 2), area])]);
  return block.op('AddV2', [block.op('Mul', [inBatch, channels]), iota(block, channels)]);
}

/** How many taps of each window lie on the image, and at least 1, as [places, 1, 1]. */
function countsOf(block: Block, window: Window): Value {
  const isInside = block.op('Less', [pixelsOf(block, window), sizeOf(window.input)]);
  const counts = block.op('Maximum', [block.op('Sum', [block.cast(isInside, 'float32'), [1]]), 1]);
  return block.op('Reshape', [counts, [sizeOf(window.output), 1, 1]]);
}

export const poolingRules: Rules<'MaxPool' | 'MaxPoolGrad' | 'AvgPool' | 'AvgPoolGrad'> = {
  MaxPool([x], { block, shapes: [images], outputs: [{ shape }] }, window) {
    const attrs = nativeAttrs(window);
    const patches = patchesOf(block, x, images, window, -Infinity);
    const largest = block.op('Max', [patches, [2]], KEEP_AXES);
    return [
      attrs ? nativeMaxPool(block, x, attrs) : block.op('Reshape', [largest, shape]),
      block.op('Reshape', [winnersOf(block, patches, largest, images, window), shape]),
    ];
  },

  MaxPoolGrad: ([dy, winners], { block, outputs: [{ shape }] }) =>
    block.op('Reshape', [block.op('UnsortedSegmentSum', [dy, winners, sizeOf(shape)]), shape]),

  AvgPool([x], { block, shapes: [images], outputs: [{ shape }] }, window) {
    const attrs = nativeAttrs(window);
    if (attrs) return block.op('AvgPool', [x], attrs);
    const sums = block.op('Sum', [patchesOf(block, x, images, window, 0), [2]], KEEP_AXES);
    return block.op('Reshape', [block.op('RealDiv', [sums, countsOf(block, window)]), shape]);
  },

  AvgPoolGrad([dy], { block, outputs: [{ shape }] }, window) {
    const attrs = nativeAttrs(window);
    if (attrs) return block.op('AvgPoolGrad', [shape, dy], attrs);
    const places = block.op('Reshape', [dy, [shape[0], sizeOf(window.output), 1, shape[3]]]);
    const shares = block.op('RealDiv', [places, countsOf(block, window)]);
    return imagesOf(block, block.op('Tile', [shares, [1, 1, sizeOf(window.size), 1]]), shape, window);
  },
};
