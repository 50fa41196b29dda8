// Splits the input gradient of a strided convolution into convolutions of stride 1, so that it multiplies no zeros.

import type { Pair, Window } from '../protocol/primitives/kernels.js';
import { sizeOf } from '../protocol/shape.js';
import type { Operand } from './kernel.js';
import { regionLayout, type StridedLayout } from './layout.js';

export type Reach = Omit<Window, 'input'>;

export const pairOf = (each: (axis: 0 | 1) => number): Pair => [each(0), each(1)];

/** The pixel under the last tap of the last window, which may lie past the image. */
export const lastPixel = ({ output, size, strides, dilations, before }: Reach): Pair =>
  pairOf((axis) => (output[axis] - 1) * strides[axis] + (size[axis] - 1) * dilations[axis] - before[axis]);

/** Along one axis, the input pixels `start`, `start + stride` and so on, which all lie under the same taps. */
interface Phase {
  readonly start: number;
  readonly pixels: number;
  /** Those taps, from the last one down. */
  readonly lastTap: number;
  readonly tapStep: number;
  readonly taps: number;
  /** The output pixels that they belong to, as a window over the gradient. */
  readonly before: number;
  readonly dilation: number;
}

function phasesOf(window: Window, axis: 0 | 1): Phase[] {
  const [input, size, stride, dilation, before] = (
    ['input', 'size', 'strides', 'dilations', 'before'] as const
  ).map((name) => window[name][axis]);
  const tapsByStart = new Map<number, number[]>();
  for (let tap = size - 1; tap >= 0; tap--) {
    const start = (((tap * dilation - before) % stride) + stride) % stride;
    if (start < input)
      tapsByStart
        .set(start, tapsByStart.get(start) ?? [])
        .get(start)!
        .push(tap);
  }
  return [...tapsByStart].map(([start, taps]) => {
    const [lastTap, next = lastTap] = taps;
    return {
      start,
      pixels: Math.ceil((input - start) / stride),
      lastTap,
      tapStep: next - lastTap,
      taps: taps.length,
      before: (lastTap * dilation - before - start) / stride,
      dilation: ((lastTap - next) * dilation) / stride,
    };
  });
}

/** The input pixels of one phase down and one across. */
export interface Share {
  /** How its taps slide over the output's gradient. */
  readonly reach: Reach;
  /** The filter's first channels at those taps: [taps down, taps across, the filters of one group]. */
  readonly weights: StridedLayout;
  /** Where its pixels lie in the input's gradient. */
  readonly region: StridedLayout;
}

/** Pixels that lie under no tap are in no share. If there are none of those, it `isWhole`. */
export function sharesOf(
  window: Window,
  batch: number,
  filter: Operand,
  groups: number,
): { shares: Share[]; isWhole: boolean } {
  const [[, , channels, filters], [tapRow, tap]] = [filter.shape, filter.strides];
  const columnPhases = phasesOf(window, 1);
  const shares = phasesOf(window, 0).flatMap((y) =>
    columnPhases.map((x): Share => {
      const of = (name: keyof Phase): Pair => [y[name], x[name]];
      return {
        reach: {
          output: of('pixels'),
          size: of('taps'),
          strides: [1, 1],
          dilations: of('dilation'),
          before: of('before'),
        },
        weights: {
          shape: [...of('taps'), filters / groups],
          strides: [y.tapStep * tapRow, x.tapStep * tap, 1],
          offset: y.lastTap * tapRow + x.lastTap * tap,
        },
        region: regionLayout(
          [batch, ...window.input, channels * groups],
          [batch, ...of('pixels'), channels * groups],
          {
            begin: [0, ...of('start'), 0],
            steps: [1, ...window.strides, 1],
          },
        ),
      };
    }),
  );
  const reached = shares.reduce((count, { reach }) => count + sizeOf(reach.output), 0);
  return { shares, isWhole: reached === sizeOf(window.input) };
}
