// How many bytes the device holds, its pool of idle buffers included.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import type { Outputs, Workload } from '../engines/engine.js';
import { computing, lossOf, mlp, upload, uploadVariable } from '../engines/gradwire.js';
import { RandomData, type HostArray } from '../workloads/data.js';
import { CLASSES } from '../workloads/rows.js';
import { relativeDistance, rounded } from '../workloads/statistics.js';
import type { Finding, Setting } from './measurement.js';

const ATTENTION_LENGTHS = [512, 1280, 2560, 5120];
const ATTENTION_DEPTH = 32;
const BLOCKS = 24;

export const kibibytes = (bytes: number): string => `${rounded(bytes / 1024)} KiB`;

export async function trainingMemory(): Promise<Finding[]> {
  const random = new RandomData();
  const layers = [random.layer([64, 32]), random.layer([32, 32]), random.layer([32, CLASSES])];
  const weights = layers.flat().map(uploadVariable);
  const optimizer = adam();
  const lossOnNewBatch = (): gw.Tensor =>
    lossOf(mlp(upload(random.uniform([16, 64])), weights), upload(random.labels(16, CLASSES)));
  const bytesAfter = async (steps: number): Promise<number> => {
    for (let step = 0; step < steps; step++) {
      const loss = optimizer.minimize(lossOnNewBatch, weights);
      await loss.item();
      loss.dispose();
    }
    await gw.sync();
    return (await gw.stats()).deviceBytes;
  };
  const [early, late] = [await bytesAfter(50), await bytesAfter(950)];
  const title = 'Device memory after 1,000 Adam steps, over that after 50';
  const detail = `${kibibytes(late)} / ${kibibytes(early)}`;
  return [{ title, value: late / early, unit: 'x', detail, atMost: 1 }];
}

export async function peakOf(
  workload: Workload,
  inputs: HostArray[],
  { restart }: Setting,
): Promise<{ bytes: number; outputs: Outputs }> {
  await restart();
  const outputs = await workload(inputs).step();
  return { bytes: (await gw.stats()).peakDeviceBytes, outputs };
}

export async function attentionMemory(setting: Setting): Promise<Finding[]> {
  const attend = gw.valueAndGrads((q, k, v) => gw.attention(q, k, v, { causal: true }));
  const forwardAndBackward = computing((q, k, v, dy) => {
    const { value, grads } = attend([q, k, v], dy);
    return [value, ...grads];
  });
  const random = new RandomData();
  const peaks: number[] = [];
  for (const length of ATTENTION_LENGTHS) {
    const inputs = Array.from({ length: 4 }, () => random.uniform([1, 1, length, ATTENTION_DEPTH]));
    peaks.push((await peakOf(forwardAndBackward, inputs, setting)).bytes);
  }
  const [shortest] = ATTENTION_LENGTHS;
  return ATTENTION_LENGTHS.slice(1).map((length, i) => ({
    title: `Attention's peak memory, forward and backward: length ${rounded(length)} over ${shortest}`,
    value: peaks[i + 1] / peaks[0],
    unit: 'x',
    detail: `${kibibytes(peaks[i + 1])} / ${kibibytes(peaks[0])}`,
    atMost: length / shortest,
  }));
}

type Block = (x: gw.Tensor, widen: gw.Tensor, narrow: gw.Tensor) => gw.Tensor;

const residualBlock: Block = (x, widen, narrow) => x.matMul(widen).tanh().matMul(narrow).add(x);

function networkGradient(block: Block): Workload {
  return computing((x, ...weights) =>
    gw.grads((...watched) => {
      let y = x;
      for (let i = 0; i < watched.length; i += 2) y = block(y, watched[i], watched[i + 1]);
      return y.square().mean();
    })(weights),
  );
}

export async function recomputeMemory(setting: Setting): Promise<Finding[]> {
  const random = new RandomData();
  const blockWeights = (): HostArray[] => [
    random.uniform([32, 128], -0.2, 0.2),
    random.uniform([128, 32], -0.05, 0.05),
  ];
  const inputs = [random.uniform([1024, 32]), ...Array.from({ length: BLOCKS }, blockWeights).flat()];
  const plain = await peakOf(networkGradient(residualBlock), inputs, setting);
  const saving = await peakOf(networkGradient(gw.recompute(residualBlock)), inputs, setting);
  if (!plain.outputs.every((gradient, i) => relativeDistance(saving.outputs[i], gradient) <= 1e-4)) {
    throw new Error('recompute changed the gradients');
  }
  const title = `Peak memory of a ${BLOCKS}-block network's gradient: with \`recompute\` over without`;
  const detail = `${kibibytes(saving.bytes)} / ${kibibytes(plain.bytes)}`;
  return [{ title, value: saving.bytes / plain.bytes, unit: 'x', detail, atMost: 0.5 }];
}
