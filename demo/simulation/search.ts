// Runs the planner while there is something to find, and rests once a probe lands.

import { Planner, PROBES, type Flights } from './planner.js';
import { distance, STEPS, type Point } from './world.js';

/** One probe's flight. `path[i]` is where `thrusts[i]` has brought it. */
export interface Flight {
  readonly thrusts: Point[];
  readonly path: Point[];
  readonly miss: number;
  readonly speed: number;
  readonly fuel: number;
  readonly cost: number;
  readonly lands: boolean;
}

export interface Progress {
  readonly fleet: readonly Flight[];
  readonly best: Flight;
  readonly isDone: boolean;
  /** Since the target last moved. */
  readonly steps: number;
  readonly seconds: number;
  readonly traces: number;
}

const MAX_MISS = 0.005;
const MAX_SPEED = 0.03;

/** The rate falls over a round. A round with no landing is followed by one from new guesses. */
const ROUND_STEPS = 100;
const rateAt = (step: number): number => 0.2 * 0.02 ** ((step % ROUND_STEPS) / ROUND_STEPS);

/** The first landing is seldom the cheapest. */
const MIN_STEPS = 50;

/** Routes that follow the target further than this wind around the planets, and waste fuel. */
const SCATTER_DISTANCE = 0.35;

function flightOf(flights: Flights<ArrayLike<number>>, probe: number): Flight {
  const pointsOf = (values: ArrayLike<number>): Point[] =>
    Array.from({ length: STEPS }, (_, step) => {
      const at = 2 * (step * PROBES + probe);
      return [values[at], values[at + 1]];
    });
  const [miss, speed] = [flights.miss[probe], flights.speed[probe]];
  return {
    thrusts: pointsOf(flights.thrusts),
    path: pointsOf(flights.paths),
    miss,
    speed,
    fuel: flights.fuel[probe],
    cost: flights.cost[probe],
    lands: miss < MAX_MISS && speed < MAX_SPEED && flights.clearance[probe] > 0,
  };
}

export class Search {
  readonly #planner = new Planner();
  #target: Point;
  #scatteredAt: Point;
  #leader: number | undefined;
  #steps = 0;
  #began = 0;
  #wake: (() => void) | undefined;

  constructor(target: Point) {
    this.#target = this.#scatteredAt = target;
    this.#restart();
  }

  aim(target: Point): void {
    this.#target = target;
    if (distance(target, this.#scatteredAt) > SCATTER_DISTANCE) this.#scatter(this.#leader);
    this.#restart();
  }

  startOver(): void {
    this.#scatter();
    this.#restart();
  }

  /** Reports each step. It never ends: after a landing it waits for `aim` or `startOver`. */
  async run(report: (progress: Progress) => void): Promise<never> {
    for (;;) {
      const progress = await this.#step();
      report(progress);
      if (progress.isDone) await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  async #step(): Promise<Progress> {
    if (this.#steps > 0 && this.#steps % ROUND_STEPS === 0) this.#scatter(this.#leader);
    const flights = await this.#planner.descend(this.#target, rateAt(this.#steps++));
    const fleet = Array.from({ length: PROBES }, (_, probe) => flightOf(flights, probe));
    const ranked = fleet.toSorted((a, b) => a.cost - b.cost);
    const landing = ranked.find(({ lands }) => lands);
    // A move of the target during the step has reset the count, so a stale landing never ends the search.
    const isDone = landing !== undefined && this.#steps >= MIN_STEPS;
    const best = isDone ? landing : ranked[0];
    this.#leader = fleet.indexOf(best);
    const seconds = (performance.now() - this.#began) / 1000;
    return { fleet, best, isDone, steps: this.#steps, seconds, traces: this.#planner.traceCount };
  }

  #scatter(spared?: number): void {
    this.#planner.scatter(spared);
    this.#scatteredAt = this.#target;
  }

  #restart(): void {
    this.#steps = 0;
    this.#began = performance.now();
    this.#wake?.();
  }
}
