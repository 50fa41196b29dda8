// The map, in its own units: x runs to the right and y down, and a flight lasts one unit of time.

export type Point = readonly [x: number, y: number];

export interface Planet {
  readonly centre: Point;
  readonly radius: number;
  readonly mass: number;
}

export const SIZE: Point = [1.5, 1];
export const START: Point = [0.12, 0.82];
export const STEPS = 200;

export const PLANETS: readonly Planet[] = [
  { centre: [0.42, 0.55], radius: 0.075, mass: 0.08 },
  { centre: [0.78, 0.22], radius: 0.06, mass: 0.05 },
  { centre: [0.88, 0.72], radius: 0.095, mass: 0.125 },
  { centre: [1.22, 0.42], radius: 0.065, mass: 0.06 },
];

const EDGE_MARGIN = 0.04;
const PLANET_MARGIN = 0.05;

export const distance = (a: Point, b: Point): number => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function withinEdges([x, y]: Point): Point {
  const clamp = (value: number, size: number): number =>
    Math.min(Math.max(value, EDGE_MARGIN), size - EDGE_MARGIN);
  return [clamp(x, SIZE[0]), clamp(y, SIZE[1])];
}

/** The nearest point where a probe has room to stop. */
export function outsidePlanets(point: Point): Point {
  const planet = PLANETS.find(({ centre, radius }) => distance(point, centre) < radius + PLANET_MARGIN);
  if (!planet) return point;
  const [x, y] = planet.centre;
  const angle = Math.atan2(point[1] - y, point[0] - x);
  const reach = planet.radius + PLANET_MARGIN;
  return [x + reach * Math.cos(angle), y + reach * Math.sin(angle)];
}
