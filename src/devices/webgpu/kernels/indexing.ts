import gatherSource from '../../../../shaders/gather.wgsl';
import crowdedRow from '../../../../shaders/indexing/crowded-row.wgsl';
import scatterAddSource from '../../../../shaders/indexing/scatter-add.wgsl';
import segmentStarts from '../../../../shaders/indexing/segment-starts.wgsl';
import sumBlocks from '../../../../shaders/indexing/sum-blocks.wgsl';
import updatesSource from '../../../../shaders/indexing/updates.wgsl';
import { bytesPerElement, isWide } from '../../../protocol/dtype.js';
import type { ShaderFile } from '../../../protocol/packs.js';
import { indexingExtents } from '../../../protocol/primitives/kernels.js';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { denseLayout } from '../../layout.js';
import { wgslType, type Dispatch, type Shader } from '../shader.js';
import { reading, writing } from './access.js';
import { bandsOf, type Band } from './bands.js';
import { forEach, widthFor, type Range } from './each.js';
import { scalarCode } from './scalar-ops.js';
import { sortRows } from './sort.js';
import { LONGEST_SERIAL_RUN, WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

export function gather(
  { inputs: [x, indices], outputs: [output, checked], attrs }: PrimitiveKernel<'Gather'>,
  tuning: Tuning,
): Lowered {
  const extents = indexingExtents(x, indices, attrs);
  // Only bits are moved, so a slice goes in words if it can, and otherwise in bytes.
  const sliceBytes = bytesOf({ ...x, shape: [extents.inner] });
  const [dtype, inner] =
    sliceBytes % 4 === 0 ? (['int32', sliceBytes / 4] as const) : (['uint8', sliceBytes] as const);
  const [size, width] = [bytesOf(output) / bytesPerElement(dtype), widthFor(inner)];
  const rows: Band = { dtype, storage: x.storage, ...denseLayout([extents.length, inner]), first: 0 };
  const bands = (attrs.axis === 0 && bandsOf(rows, 0, tuning)) || [rows];
  const dispatches = bands.map((band) =>
    forEach({ size, width }, tuning, (shader) => {
      const load = reading(shader, 'source', band, width);
      const store = writing(shader, 'output', { ...output, dtype }, width);
      shader.define(`fn copy(place: i32, at: i32) { ${store('slot_of(place)', load('slot_of(at)'))} }`);
      shader
        .include(gatherSource)
        .ints({ ...extents, inner, first_row: band.first, rows: band.shape[0], offset: band.offset });
      shader.read('indices', indices.storage, 'i32').write('checked', checked.storage, 'i32').guarded();
    }),
  );
  return { dispatches, work: size * WORK_PER_ELEMENT };
}

const SHORTEST_BLOCK = 256;

const SUM_OF_SHORT_ROW = `fn sum_of_row(outer: i32, column: i32, segment: vec2i) -> Values {
return sum_in_order(outer, column, segment.x, segment.y);
}`;

export function scatterAdd(kernel: PrimitiveKernel<'ScatterAdd'>, tuning: Tuning): Lowered {
  const {
    inputs: [updates, indices],
    outputs: [output],
    attrs,
  } = kernel;
  const sizes = indexingExtents(output, indices, attrs);
  const { sorted, ...sorting } = sortRows(indices, { length: sizes.count }, tuning);

  const segments = (sizeOf(indices.shape) / sizes.count) * (sizes.length + 1);
  const starts = new Storage(segments * 4);
  const searching = forEach({ size: segments, width: 1 }, tuning, (shader) => {
    shader.include(segmentStarts).ints(sizes).read('sorted', sorted, 'vec2i').write('starts', starts, 'i32');
  });

  const [size, width] = [sizeOf(output.shape), isWide(output.dtype) ? 1 : widthFor(sizes.inner)];
  // With blocks of the count's square root, a row has no more blocks than a block has updates.
  const block_length = Math.max(Math.ceil(Math.sqrt(sizes.count)), SHORTEST_BLOCK);
  const blocks = Math.floor(sizes.count / block_length);
  const overUpdates = (range: Range, source: ShaderFile, define: (shader: Shader) => void): Dispatch =>
    forEach(range, tuning, (shader) => {
      shader.include(updatesSource).include(source).constants({ LONGEST_SERIAL_RUN });
      shader.ints({ ...sizes, block_length, blocks }).aliases({ Values: wgslType(output.dtype, width) });
      shader.define(
        `fn add(a: Values, b: Values) -> Values { return ${width === 4 ? 'a + b' : scalarCode(shader, 'Add', ['a', 'b'], output.dtype)}; }`,
      );
      shader.read('sorted', sorted, 'vec2i').read('starts', starts, 'i32');
      define(shader.read('updates', updates.storage, 'Values'));
    });

  const dispatches = [...sorting.dispatches, searching];
  const scratch = [...sorting.scratch, starts];
  const sumCount = (size / sizes.length) * blocks;
  const blockSums =
    sizes.count > LONGEST_SERIAL_RUN ? new Storage(sumCount * bytesPerElement(output.dtype)) : undefined;
  if (blockSums) {
    scratch.push(blockSums);
    dispatches.push(
      overUpdates({ size: sumCount, width, isHeavy: true }, sumBlocks, (shader) =>
        shader.write('block_sums', blockSums, 'Values'),
      ),
    );
  }
  dispatches.push(
    overUpdates({ size, width }, scatterAddSource, (shader) => {
      if (blockSums) shader.include(crowdedRow).read('block_sums', blockSums, 'Values');
      else shader.define(SUM_OF_SHORT_ROW);
      shader.write('output', output.storage, 'Values');
    }),
  );
  return { dispatches, scratch, work: sorting.work + (size + sizeOf(updates.shape)) * WORK_PER_ELEMENT };
}
