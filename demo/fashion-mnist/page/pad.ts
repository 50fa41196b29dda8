// The pad to draw on, by pointer or by keyboard. Like the data set's images, it is light on black.

import { byId, createElement, setText } from '../../shared/dom.js';
import { CLASSES, imageAt, SIDE, type Examples } from '../dataset.js';
import { canvasOf } from './gallery.js';
import { updateProbabilities } from './probabilities.js';
import { saved } from './saved.js';

/** In pixels of the network's input. */
type Point = readonly [x: number, y: number];

const BRUSH_WIDTH = 3;
/** The clothes in the photographs are seldom white. */
const INK = '#cccccc';
const PAPER = '#000000';
const DRAWN = 'Your drawing';
const MOVES: Partial<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const canvas = byId<HTMLCanvasElement>('pad');
const surface = byId('pad-surface');
const context = canvas.getContext('2d', { willReadFrequently: true })!;
context.scale(canvas.width / SIDE, canvas.height / SIDE);
Object.assign(context, { lineWidth: BRUSH_WIDTH, lineCap: 'round', imageSmoothingEnabled: false });

let pen: Point = [SIDE / 2, SIDE / 2];
let isPenDown = false;
let examples: Examples | undefined;
let nextExample = 0;

function changed(description: string): void {
  setText('pad-content', description);
  void updateProbabilities();
}

function movePen(to: Point, isDown = isPenDown): void {
  const from = isPenDown ? pen : to;
  if (isPenDown && !isDown) saved.setText('drawing', canvas.toDataURL());
  [pen, isPenDown] = [to, isDown];
  surface.classList.toggle('pen-down', isDown);
  surface.style.setProperty('--pen-x', String(to[0] / SIDE));
  surface.style.setProperty('--pen-y', String(to[1] / SIDE));
  if (!isDown) return;

  context.strokeStyle = context.fillStyle = byId<HTMLInputElement>('pad-erase').checked ? PAPER : INK;
  // A line of no length is not drawn, so a dot ends each.
  context.stroke(new Path2D(`M ${from} L ${to}`));
  context.beginPath();
  context.arc(...to, BRUSH_WIDTH / 2, 0, 2 * Math.PI);
  context.fill();
  changed(DRAWN);
}

const liftPen = (): void => movePen(pen, false);

function pointOf({ clientX, clientY }: PointerEvent): Point {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [((clientX - left) / width) * SIDE, ((clientY - top) / height) * SIDE];
}

function clear(): void {
  context.fillStyle = PAPER;
  context.fillRect(0, 0, SIDE, SIDE);
  changed('Empty');
}

function showNextExample(): void {
  if (!examples) return;
  const index = nextExample++ % examples.labels.length;
  context.drawImage(canvasOf(imageAt(examples, index)), 0, 0);
  changed(`Test image ${index + 1}: ${CLASSES[examples.labels[index]]}`);
}

export function showSavedDrawing(): void {
  const src = saved.text('drawing');
  if (!src) return;
  changed(DRAWN);
  const image = createElement('img', { src });
  image.onload = () => {
    context.drawImage(image, 0, 0, SIDE, SIDE);
    changed(DRAWN);
  };
}

/** Gives the pad its test images, and shows the first unless the visitor has drawn. */
export function offerImages(offered: Examples): void {
  [examples, nextExample] = [offered, 0];
  if (byId('pad-content').textContent !== DRAWN) showNextExample();
}

surface.addEventListener('pointerdown', (event) => {
  if (!event.isPrimary || event.button !== 0) return;
  surface.setPointerCapture(event.pointerId);
  liftPen();
  movePen(pointOf(event), true);
});
surface.addEventListener('pointermove', (event) => {
  if (event.isPrimary && surface.hasPointerCapture(event.pointerId)) movePen(pointOf(event));
});
surface.addEventListener('lostpointercapture', liftPen);
surface.addEventListener('blur', liftPen);

surface.addEventListener('keydown', (event) => {
  const move = MOVES[event.key];
  if ((!move && event.key !== ' ') || event.altKey || event.metaKey) return;
  event.preventDefault();
  const inside = (position: number): number => Math.min(SIDE, Math.max(0, position));
  if (move) movePen([inside(pen[0] + move[0]), inside(pen[1] + move[1])]);
  else if (!event.repeat) movePen(pen, !isPenDown);
});

byId('pad-clear').addEventListener('click', () => {
  saved.setText('drawing', undefined);
  clear();
});
byId('pad-example').addEventListener('click', showNextExample);
clear();
showSavedDrawing();
