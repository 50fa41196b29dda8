import averagePoolGradient from '../../../../shaders/window/average-pool-gradient.wgsl';
import averagePool from '../../../../shaders/window/average-pool.wgsl';
import geometry from '../../../../shaders/window/geometry.wgsl';
import maxPoolGradient from '../../../../shaders/window/max-pool-gradient.wgsl';
import maxPool from '../../../../shaders/window/max-pool.wgsl';
import { sizeOf } from '../../../protocol/shape.js';
import type { PrimitiveKernel } from '../../../worker/plan.js';
import { forEach, widthFor } from './each.js';
import { defineExpression } from './expression.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

const SOURCES = {
  MaxPool: maxPool,
  MaxPoolGrad: maxPoolGradient,
  AvgPool: averagePool,
  AvgPoolGrad: averagePoolGradient,
};

export function pool(kernel: PrimitiveKernel<keyof typeof SOURCES>, tuning: Tuning): Lowered {
  const { op, attrs: window, inputs, outputs, epilogue } = kernel;
  const [batch, , , channels] = inputs[0].shape;
  const size = sizeOf((epilogue ?? outputs[0]).shape);
  const width = widthFor(channels);
  const dispatch = forEach({ size, width }, tuning, (shader) => {
    shader
      .include(geometry)
      .include(SOURCES[op])
      .pairs({ ...window })
      .ints({ channels });
    shader.read('source', inputs[0].storage, 'Floats');
    if (op === 'MaxPoolGrad') shader.read('winners', inputs[1].storage, 'Ints');
    if (epilogue) defineExpression(shader, epilogue, width);
    else shader.write('output', outputs[0].storage, 'Floats').write('winners', outputs[1].storage, 'Ints');
  });
  return {
    dispatches: [dispatch],
    work: sizeOf([batch, ...window.output, ...window.size, channels]) * WORK_PER_ELEMENT,
  };
}
