// What the network makes of the drawing: a bar for each class.

import { announce, byId, createElement } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import { CLASSES } from '../dataset.js';

export type Classifier = (canvas: HTMLCanvasElement) => Promise<ArrayLike<number>>;

const rows = CLASSES.map((name) => {
  const [bar, figure] = [createElement('span', { className: 'bar' }), createElement('span')];
  const item = createElement('li', {}, createElement('span', {}, name), bar, figure);
  byId('probabilities').append(item);
  return { item, bar, figure };
});

let classifier: Classifier | undefined;
let isReading = false;
let isStale = false;

function show(
  probabilities: readonly number[],
  absence = 'Train the network, and it will name the drawing',
): void {
  const best = probabilities.indexOf(Math.max(...probabilities));
  rows.forEach(({ item, bar, figure }, label) => {
    item.classList.toggle('best', label === best);
    bar.style.setProperty('--share', String(probabilities[label] ?? 0));
    figure.textContent = best < 0 ? '–' : formatPercent(probabilities[label], 0);
  });
  announce('pad-verdict', best < 0 ? absence : `Most like: ${CLASSES[best]}`);
}

async function answerOf(classify: Classifier): Promise<[probabilities: number[], absence?: string]> {
  const pad = byId<HTMLCanvasElement>('pad');
  const { data } = pad.getContext('2d')!.getImageData(0, 0, pad.width, pad.height);
  if (!data.some((value, i) => value > 0 && i % 4 === 0)) return [[], 'Draw a piece of clothing'];
  try {
    return [Array.from(await classify(pad))];
  } catch (error) {
    return [[], `No answer: ${(error as Error).message}`];
  }
}

/** One read is under way at a time, so a quick hand queues no work on a slow device. */
export async function updateProbabilities(): Promise<void> {
  isStale = true;
  if (isReading) return;
  isReading = true;
  while (isStale && classifier) {
    isStale = false;
    const [probabilities, absence] = await answerOf(classifier);
    // The run may have been reset meanwhile.
    if (classifier !== undefined) show(probabilities, absence);
  }
  isReading = false;
}

/** Call it again when the weights have changed. */
export function setClassifier(next: Classifier | undefined): void {
  classifier = next;
  if (next) void updateProbabilities();
  else show([]);
}

show([]);
