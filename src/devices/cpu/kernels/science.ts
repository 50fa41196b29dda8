// The kernels under linear algebra and the FFT. They are in a module of their own, from assembly/science/.

import { isWide } from '../../../protocol/dtype.js';
import { FACTOR_METHODS } from '../../../protocol/primitives/science.js';
import { sizeOf } from '../../../protocol/shape.js';
import { fftPasses } from '../../fft-passes.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { BUTTERFLIES_IN_UNIT, COLUMNS_IN_UNIT, TWIDDLES_IN_UNIT } from '../assembly/science/units.js';
import type { Job, Lowered } from '../job.js';

export function factor({ inputs: [x], outputs: [y, extras], attrs }: PrimitiveKernel<'Factor'>): Lowered {
  const [size, [count, length]] = [sizeOf(x.shape), x.shape.slice(-2)];
  const args = [
    isWide(x.dtype),
    FACTOR_METHODS.indexOf(attrs.method),
    x.storage,
    y.storage,
    extras.storage,
    count,
    length,
  ];
  return { jobs: [{ kernel: 'factor', units: size / count / length, work: (size * count) / 2, args }] };
}

export function triangularSolve({
  inputs: [a, b],
  outputs: [x],
}: PrimitiveKernel<'TriangularSolve'>): Lowered {
  const [size, [length, columns]] = [sizeOf(b.shape), b.shape.slice(-2)];
  const units = (size / length / columns) * Math.ceil(columns / COLUMNS_IN_UNIT);
  const args = [isWide(a.dtype), a.storage, b.storage, x.storage, length, columns];
  return { jobs: [{ kernel: 'substitute', units, work: (size * length) / 4, args }] };
}

export function fft(kernel: PrimitiveKernel<'Fft'>): Lowered {
  const { passes, scratch, size, length } = fftPasses(kernel);
  const count = length / Math.min(...passes.map(({ radix }) => radix));
  const units = Math.ceil(count / TWIDDLES_IN_UNIT);
  const twiddles = new Storage(8 * units * TWIDDLES_IN_UNIT);
  const jobs = passes.map(({ radix, stride, from, to }): Job => ({
    kernel: 'fftPass',
    units: (size / length) * Math.ceil(length / radix / BUTTERFLIES_IN_UNIT),
    work: size,
    args: [from, to, twiddles, length, radix, stride],
  }));
  return {
    jobs: [{ kernel: 'fillTwiddles', units, work: 2 * count, args: [twiddles, length] }, ...jobs],
    scratch: [...scratch, twiddles],
  };
}
