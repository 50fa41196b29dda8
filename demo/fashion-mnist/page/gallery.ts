// The first test images, each with the network's answer.

import { byId, createElement, setText } from '../../shared/dom.js';
import { formatPercent } from '../../shared/format.js';
import { CLASSES, firstIndices, imageAt, SIDE, type Examples } from '../dataset.js';
import type { Prediction } from '../evaluation.js';

const MOST_IMAGES = 24;

export const galleryIndices = ({ labels }: Examples): Int32Array =>
  firstIndices(Math.min(labels.length, MOST_IMAGES));

function draw(pixels: Uint8Array, label: number): HTMLCanvasElement {
  const canvas = createElement('canvas', {
    width: SIDE,
    height: SIDE,
    role: 'img',
    ariaLabel: CLASSES[label],
  });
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
  const tiles = Array.from(galleryIndices(examples), (index) => {
    const label = examples.labels[index];
    const tile = createElement('li');
    tile.append(
      draw(imageAt(examples, index), label),
      createElement('span', { className: 'answer' }),
      createElement('span', { className: 'detail' }),
    );
    caption(tile, '', '?', CLASSES[label]);
    return tile;
  });
  byId('gallery').replaceChildren(...tiles);
  setText('gallery-summary', 'Test images, which the network never trains on');
}

export function showPredictions({ labels }: Examples, predictions: readonly Prediction[]): void {
  predictions.forEach(({ label, probability }, index) => {
    const tile = byId('gallery').children[index];
    if (label === labels[index]) caption(tile, 'right', `✓ ${CLASSES[label]}`, formatPercent(probability, 0));
    else caption(tile, 'wrong', `✗ ${CLASSES[label]}`, CLASSES[labels[index]]);
  });
  const right = predictions.filter(({ label }, index) => label === labels[index]).length;
  setText('gallery-summary', `${right} of ${predictions.length} right. Under a miss is the true class`);
}
