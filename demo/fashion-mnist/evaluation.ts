// What the network answers, and how well.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { batchesOf, CLASSES, SIDE, type Examples } from './dataset.js';

const BATCH_SIZE = 200;

export const OBJECTIVES = {
  loss: nn.losses.crossEntropy,
  metrics: { accuracy: nn.metrics.accuracy },
};

export type Score = nn.Scores<'accuracy'>;

export interface Predictions {
  readonly labels: ArrayLike<number>;
  readonly probabilities: ArrayLike<number>;
}

export const evaluate = (model: nn.Sequential, examples: Examples): Promise<Score> =>
  nn.evaluate(model, batchesOf(examples, BATCH_SIZE), OBJECTIVES);

/** The likeliest class of each image, and how likely it is. */
export const predict = (model: nn.Sequential, images: Uint8Array[]): Promise<Predictions> =>
  gw.read(() => {
    const rows = model.call(images).softmax();
    return { labels: rows.argMax(1), probabilities: rows.max(1) };
  });

/** The probability of each class, for a drawing of any multiple of 28 x 28. */
export const classify = (model: nn.Sequential, canvas: HTMLCanvasElement): Promise<ArrayLike<number>> =>
  gw.read(() => {
    const scale = canvas.width / SIDE;
    const pixels = gw.browser.fromPixels(canvas, 1).toFloat();
    return model.call(pixels.avgPool(scale, scale, 'valid')).softmax();
  });

/** A row for each true class, and a column for each answer. */
export async function countConfusions(model: nn.Sequential, examples: Examples): Promise<number[][]> {
  const answers: number[] = [];
  for (const { x } of batchesOf(examples, BATCH_SIZE))
    answers.push(...(await gw.read(() => model.call(x).argMax(1))));
  const matrix = gw.confusionMatrix(examples.labels, Int32Array.from(answers), CLASSES.length);
  return (matrix.array() as Promise<number[][]>).finally(() => matrix.dispose());
}
