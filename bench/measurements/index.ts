import { ceilings } from './ceilings.js';
import { debuggingCost } from './debugging.js';
import { guardCost } from './guard.js';
import { halves } from './halves.js';
import { jitMemory, jitPageCost, jitTime, tracingTime } from './jit.js';
import { decodingShaders, fitOverhead } from './layers.js';
import type { InOneHost, Measurement } from './measurement.js';
import { attentionMemory, recomputeMemory, trainingMemory } from './memory.js';
import { oddColumns, oddCrossEntropy, oddLayerNorm, oddMatmul, oddSoftmax, oddSum } from './odd-sizes.js';
import { longestTask, opCost } from './page-thread.js';
import { readBack } from './read-back.js';
import { scaling } from './scaling.js';
import { soak } from './soak.js';
import { twoThreads } from './threads.js';

export const MEASUREMENTS: Readonly<Record<InOneHost, Measurement>> = {
  'op-cost': opCost,
  'longest-task': longestTask,
  'read-back': readBack,
  ceilings,
  scaling,
  'two-threads': twoThreads,
  'jit-page': jitPageCost,
  'jit-time': jitTime,
  'jit-memory': jitMemory,
  'jit-tracing': tracingTime,
  fit: fitOverhead,
  guard: guardCost,
  'decoding-shaders': decodingShaders,
  'training-memory': trainingMemory,
  'attention-memory': attentionMemory,
  'recompute-memory': recomputeMemory,
  'odd-matmul': oddMatmul,
  'odd-columns': oddColumns,
  'odd-softmax': oddSoftmax,
  'odd-cross-entropy': oddCrossEntropy,
  'odd-layer-norm': oddLayerNorm,
  'odd-sum': oddSum,
  halves,
  debugging: debuggingCost,
  soak,
};
