// Gradient descent through the whole flight. A fleet descends at once,
// since one probe may get stuck on the wrong side of a planet.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { clearance, fly } from './physics.js';
import { STEPS, type Point } from './world.js';

export const PROBES = 16;
const WAVES = 6;
const SAFE_CLEARANCE = 0.03;

const randomWeights = (): gw.Tensor => gw.randomNormal([WAVES, PROBES, 2], 0, 0.6);

/** Sums a few cosines, so thrust is smooth and descent is quick. */
function thrustsOf(weights: gw.Tensor): gw.Tensor {
  const time = gw.range(0, STEPS).add(0.5).div(STEPS);
  const order = gw.range(0, WAVES);
  const waves = gw.outerProduct(time, order.mul(Math.PI)).cos();
  // A faster wave moves a probe less, so it is given more strength.
  return gw.einsum('tw,wpd->tpd', waves.mul(order.add(1)), weights);
}

/** Thrusts and paths are [steps, probes, 2], and the rest [probes]. */
export type Flights<Values> = Record<
  'thrusts' | 'paths' | 'miss' | 'speed' | 'fuel' | 'clearance' | 'cost',
  Values
>;

function simulate(weights: gw.Tensor, target: gw.TensorLike): Flights<gw.Tensor> {
  const thrusts = thrustsOf(weights);
  const [end, paths] = fly(thrusts);
  const miss = end.position.sub(target).norm(2, 1);
  const speed = end.velocity.norm(2, 1);
  const fuel = thrusts.square().sum(2).mean(0);
  const room = clearance(paths.reshape([-1, 2])).reshape([STEPS, -1]);
  const danger = gw.sub(SAFE_CLEARANCE, room).relu().square().mean(0);

  const error = gw.stack([miss, speed.mul(0.25)]).norm(2, 0);
  const cost = error.add(danger.mul(200)).add(fuel.mul(0.002));
  return { thrusts, paths, miss, speed, fuel, clearance: room.min(0), cost };
}

export class Planner {
  readonly #weights = gw.tidy(() => gw.variable(randomWeights()));
  readonly #optimizer = nn.adam({ beta1: 0.8, beta2: 0.95 });

  // The target is an input, so moving it traces nothing again.
  readonly #step = gw.jit((target: Float32Array) => {
    const tape = new gw.GradientTape();
    const flights = tape.record(() => simulate(this.#weights, target));
    const gradients = tape.gradient(flights.cost, [this.#weights]);
    this.#optimizer.applyGradients(gradients, [this.#weights]);
    return flights;
  });

  get traceCount(): number {
    return this.#step.traceCount;
  }

  /** Takes one step down, and gives the flights that it started from. */
  descend(target: Point, rate: number): Promise<Flights<ArrayLike<number>>> {
    this.#optimizer.learningRate = rate;
    return gw.read(() => this.#step(Float32Array.from(target)));
  }

  /** Gives every probe random thrusts, except the one to spare. */
  scatter(spared = -1): void {
    gw.tidy(() => {
      const stays = gw.range(0, PROBES).equal(spared).expandDims(1);
      this.#weights.assign(gw.where(stays, this.#weights, randomWeights()));
    });
  }
}
