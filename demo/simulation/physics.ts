// The simulation. It is made of ordinary ops, so it has a gradient.

import * as gw from 'gradwire';
import { PLANETS, SIZE, START, STEPS } from './world.js';

const DT = 1 / STEPS;

// Planets lie along the first axis, and broadcast over points.
const CENTRES = PLANETS.map(({ centre }) => [[...centre]]);
const MASSES = PLANETS.map(({ mass }) => [[mass]]);
const RADII = PLANETS.map(({ radius }) => [[radius]]);

/** The pull at each of [n, 2] points. */
export function gravity(points: gw.Tensor): gw.Tensor {
  const offsets = gw.sub(CENTRES, points);
  // The radius softens the pull, which stays finite inside a planet.
  const squared = offsets.square().sum(-1, true).add(gw.square(RADII));
  const strength = squared.rsqrt().div(squared).mul(MASSES);
  return offsets.mul(strength).sum(0);
}

/** How far each of [n, 2] points is from a planet or an edge. */
export function clearance(points: gw.Tensor): gw.Tensor {
  const heights = gw.sub(CENTRES, points).norm(2, -1, true).sub(RADII);
  const toEdges = points.minimum(gw.sub([...SIZE], points));
  return heights.min([0, 2]).minimum(toEdges.min(1));
}

type State = { position: gw.Tensor; velocity: gw.Tensor };

function advance(state: State, thrust: gw.Tensor): [State, gw.Tensor] {
  const acceleration = gravity(state.position).add(thrust);
  const velocity = state.velocity.add(acceleration.mul(DT));
  const position = state.position.add(velocity.mul(DT));
  return [{ position, velocity }, position];
}

/** Flies probes by [steps, probes, 2] thrusts, to an end along paths. */
export function fly(thrusts: gw.Tensor): [State, gw.Tensor] {
  const velocity = gw.zeros(thrusts.shape.slice(1));
  const position = velocity.add([...START]);
  return gw.scan(advance, { position, velocity }, thrusts);
}
