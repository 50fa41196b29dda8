// The target's marker, which follows a pointer on the map and the arrow keys.

import { outsidePlanets, SIZE, withinEdges, type Point } from '../world.js';

const KEY_STEP = 0.025;
const DIRECTIONS: Partial<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class Target {
  onMove: ((position: Point) => void) | undefined;
  readonly #marker: HTMLElement;
  /** It may lie inside a planet, so that the keys can carry the target past one. */
  #wanted: Point;

  constructor(map: HTMLElement, marker: HTMLElement, position: Point) {
    this.#marker = marker;
    this.#wanted = position;
    this.#moveTo(position);

    const follow = ({ clientX, clientY }: PointerEvent): void => {
      const { left, top, width, height } = map.getBoundingClientRect();
      this.#moveTo([((clientX - left) / width) * SIZE[0], ((clientY - top) / height) * SIZE[1]]);
    };
    map.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      map.setPointerCapture(event.pointerId);
      follow(event);
    });
    map.addEventListener('pointermove', (event) => {
      if (map.hasPointerCapture(event.pointerId)) follow(event);
    });
    map.addEventListener('keydown', (event) => {
      const direction = DIRECTIONS[event.key];
      if (!direction || event.altKey || event.metaKey) return;
      event.preventDefault();
      const step = event.shiftKey ? 4 * KEY_STEP : KEY_STEP;
      this.#moveTo([this.#wanted[0] + step * direction[0], this.#wanted[1] + step * direction[1]]);
    });
  }

  get position(): Point {
    return outsidePlanets(this.#wanted);
  }

  #moveTo(point: Point): void {
    this.#wanted = withinEdges(point);
    const [x, y] = this.position;
    this.#marker.style.left = `${(100 * x) / SIZE[0]}%`;
    this.#marker.style.top = `${(100 * y) / SIZE[1]}%`;
    this.onMove?.([x, y]);
  }
}
