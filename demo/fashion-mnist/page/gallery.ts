// The first test images, each with the network's answer.

import { byId, createElement, setText } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import { CLASSES, imageAt, SIDE, type Examples } from '../dataset.js';
import type { Predictions } from '../evaluation.js';

const MOST_IMAGES = 24;

export const galleryImages = (examples: Examples): Uint8Array[] =>
  Array.from(examples.labels.subarray(0, MOST_IMAGES), (_, index) => imageAt(examples, index));

export function canvasOf(pixels: Uint8Array): HTMLCanvasElement {
  const canvas = createElement('canvas', { width: SIDE, height: SIDE });
  const image = new ImageData(SIDE, SIDE);
  pixels.forEach((grey, i) => image.data.set([grey, grey, grey, 255], 4 * i));
  canvas.getContext('2d')!.putImageData(image, 0, 0);
  return canvas;
}

function caption(tile: Element, verdict: '' | 'right' | 'wrong', answer: string, detail: string): void {
  tile.className = verdict;
  tile.querySelector('.answer')!.textContent = answer;
  tile.querySelector('.detail')!.textContent = detail;
}

export function showImages(examples: Examples): void {
  const tiles = galleryImages(examples).map((pixels, index) => {
    const label = examples.labels[index];
    const tile = createElement('li');
    tile.append(
      Object.assign(canvasOf(pixels), { role: 'img', ariaLabel: CLASSES[label] }),
      createElement('span', { className: 'answer' }),
      createElement('span', { className: 'detail' }),
    );
    caption(tile, '', '?', CLASSES[label]);
    return tile;
  });
  byId('gallery').replaceChildren(...tiles);
  setText('gallery-summary', 'Test images, which the network never trains on');
}

export function showPredictions({ labels }: Examples, predictions: Predictions): void {
  const answers = Array.from(predictions.labels);
  answers.forEach((answer, index) => {
    const tile = byId('gallery').children[index];
    if (answer !== labels[index]) caption(tile, 'wrong', `✗ ${CLASSES[answer]}`, CLASSES[labels[index]]);
    else caption(tile, 'right', `✓ ${CLASSES[answer]}`, formatPercent(predictions.probabilities[index], 0));
  });
  const right = answers.filter((answer, index) => answer === labels[index]).length;
  setText('gallery-summary', `${right} of ${answers.length} right. Under a miss is the true class`);
}
