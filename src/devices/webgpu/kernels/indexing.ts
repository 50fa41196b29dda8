import gatherSource from '../../../../shaders/indexing/gather.wgsl';
import scatterAddSource from '../../../../shaders/indexing/scatter-add.wgsl';
import segmentStarts from '../../../../shaders/indexing/segment-starts.wgsl';
import { indexingExtents } from '../../../protocol/kernels.js';
import { sizeOf } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../../worker/plan.js';
import { wgslType } from '../shader.js';
import { forEach, widthFor } from './each.js';
import { sortRows } from './sort.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

export function gather(
  { inputs: [x, indices], outputs: [output, checked], attrs }: PrimitiveKernel<'Gather'>,
  tuning: Tuning,
): Lowered {
  const sizes = indexingExtents(x, indices, attrs);
  const size = sizeOf(output.shape);
  const dispatch = forEach({ size, width: widthFor(sizes.inner) }, tuning, (shader) => {
    shader.include(gatherSource).ints(sizes);
    shader
      .read('source', x.storage, 'Ints')
      .read('indices', indices.storage, 'i32')
      .write('output', output.storage, 'Ints');
    shader.write('checked', checked.storage, 'i32');
    shader.guarded();
  });
  return { dispatches: [dispatch], work: size * WORK_PER_ELEMENT };
}

export function scatterAdd(kernel: PrimitiveKernel<'ScatterAdd'>, tuning: Tuning): Lowered {
  const {
    inputs: [updates, indices],
    outputs: [output],
    attrs,
  } = kernel;
  const sizes = indexingExtents(output, indices, attrs);
  const { sorted, ...sorting } = sortRows(indices, sizes.count, false, tuning);

  const segments = (sizeOf(indices.shape) / sizes.count) * (sizes.length + 1);
  const starts = new Storage(segments * 4);
  const searching = forEach({ size: segments, width: 1 }, tuning, (shader) => {
    shader.include(segmentStarts).ints(sizes).read('sorted', sorted, 'vec2i').write('starts', starts, 'i32');
  });

  const [size, width] = [sizeOf(output.shape), widthFor(sizes.inner)];
  const adding = forEach({ size, width }, tuning, (shader) => {
    shader
      .include(scatterAddSource)
      .ints(sizes)
      .aliases({ Values: wgslType(output.dtype, width) });
    shader
      .read('sorted', sorted, 'vec2i')
      .read('starts', starts, 'i32')
      .read('updates', updates.storage, 'Values');
    shader.write('output', output.storage, 'Values');
  });
  return {
    dispatches: [...sorting.dispatches, searching, adding],
    scratch: [...sorting.scratch, starts],
    work: sorting.work + (size + sizeOf(updates.shape)) * WORK_PER_ELEMENT,
  };
}
