// What is painted over the field. The context is scaled to the map's units.

import type { Flight } from '../search.js';
import { PLANETS, START, STEPS, type Point } from '../world.js';

type Context = CanvasRenderingContext2D;

const PLANET_HUES = [18, 190, 38, 330];
const ROUTE = '#8ff5ff';
const FLAME = '#ffc861';
const STEPS_PER_MARK = 3;
const LENGTH_PER_THRUST = 0.011;

function disc(context: Context, [x, y]: Point, radius: number, fill: string | CanvasGradient): void {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = fill;
  context.fill();
}

function trace(context: Context, points: readonly Point[]): void {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
}

function stroke(context: Context, points: readonly Point[], width: number, colour: string): void {
  trace(context, points);
  context.lineWidth = width;
  context.strokeStyle = colour;
  context.stroke();
}

export function paintPlanets(context: Context): void {
  PLANETS.forEach(({ centre, radius }, index) => {
    const hue = PLANET_HUES[index % PLANET_HUES.length];
    const [x, y] = centre.map((coordinate) => coordinate - 0.4 * radius);
    const shading = context.createRadialGradient(x, y, 0, x, y, 1.55 * radius);
    shading.addColorStop(0, `hsl(${hue} 95% 86%)`);
    shading.addColorStop(0.45, `hsl(${hue} 70% 54%)`);
    shading.addColorStop(1, 'hsl(262 60% 10%)');
    disc(context, centre, radius, shading);
  });
  disc(context, START, 0.02, `${ROUTE}33`);
  disc(context, START, 0.008, ROUTE);
}

export function paintFleet(context: Context, fleet: readonly Flight[], isDone: boolean): void {
  for (const { path } of fleet) stroke(context, [START, ...path], 0.002, isDone ? '#ffffff26' : '#ffffff59');
}

/** The route, with its exhaust: each mark points against the thrust, and is as long as that is strong. */
export function paintRoute(context: Context, { path, thrusts }: Flight): void {
  for (let step = 0; step < STEPS; step += STEPS_PER_MARK) {
    const [[x, y], [right, down]] = [path[step], thrusts[step]];
    const tip: Point = [x - right * LENGTH_PER_THRUST, y - down * LENGTH_PER_THRUST];
    stroke(context, [path[step], tip], 0.002, `${FLAME}b3`);
  }
  stroke(context, [START, ...path], 0.018, `${ROUTE}26`);
  stroke(context, [START, ...path], 0.005, ROUTE);
}

export function paintProbe(context: Context, { path, thrusts }: Flight, step: number): void {
  const [right, down] = thrusts[step];
  const flame = 0.015 + Math.hypot(right, down) * LENGTH_PER_THRUST;
  const wedge = (base: number, tip: number, halfWidth: number, colour: string): void => {
    trace(context, [
      [base, -halfWidth],
      [tip, 0],
      [base, halfWidth],
    ]);
    context.fillStyle = colour;
    context.fill();
  };
  context.save();
  context.translate(...path[step]);
  context.rotate(Math.atan2(down, right));
  wedge(-0.012, -0.012 - flame, 0.008, FLAME);
  wedge(-0.012, 0.026, 0.014, '#ffffff');
  context.restore();
}
