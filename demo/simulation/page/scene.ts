// The canvas over the field. It repaints at most once a frame, and only while something changes.

import type { Progress } from '../search.js';
import { SIZE, STEPS } from '../world.js';
import { paintFleet, paintPlanets, paintProbe, paintRoute } from './painting.js';

const FLIGHT_MS = 3500;

const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

export class Scene {
  readonly #canvas: HTMLCanvasElement;
  #progress: Progress | undefined;
  #launchedAt: number | undefined;
  #frame = 0;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    new ResizeObserver(() => {
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      this.#paint();
    }).observe(canvas);
  }

  /** Where motion is unwelcome, it shows only the result, and the probe flies only when asked to. */
  show(progress: Progress): void {
    if (reducedMotion.matches && !progress.isDone) return;
    this.#progress = progress;
    this.#launchedAt = progress.isDone && !reducedMotion.matches ? performance.now() : undefined;
    this.#requestPaint();
  }

  launch(): void {
    this.#launchedAt = performance.now();
    this.#requestPaint();
  }

  #requestPaint(): void {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#paint());
  }

  #paint(): void {
    const context = this.#canvas.getContext('2d')!;
    context.setTransform(this.#canvas.width / SIZE[0], 0, 0, this.#canvas.height / SIZE[1], 0, 0);
    context.clearRect(0, 0, ...SIZE);
    context.lineCap = context.lineJoin = 'round';
    paintPlanets(context);
    if (!this.#progress) return;

    const { fleet, best, isDone } = this.#progress;
    paintFleet(context, fleet, isDone);
    paintRoute(context, best);
    if (!isDone) return;

    const flown = this.#launchedAt === undefined ? 1 : (performance.now() - this.#launchedAt) / FLIGHT_MS;
    paintProbe(context, best, Math.round(Math.min(flown, 1) * (STEPS - 1)));
    if (flown < 1) this.#requestPaint();
  }
}
