// Chooses how many threads share a row, and how they combine their results.

import inWorkgroup from '../../../../shaders/reduce/team-in-workgroup.wgsl';
import ofOne from '../../../../shaders/reduce/team-of-one.wgsl';
import ofSubgroups from '../../../../shaders/reduce/team-of-subgroups.wgsl';
import type { Dispatch, Shader } from '../shader.js';
import type { Tuning } from './tuning.js';

/**
 * How many threads share a row. Each gets a few `vec4`s at least, or combining their results would cost more than it
 * saves.
 */
export function teamSize(length: number, { family, threads }: Tuning): number {
  if (family === 'register' || length <= 32) return 1;
  return length <= 128 ? 8 : length < 1024 ? 32 : threads;
}

/** Provides `across_team`, and dispatches one team for each row. */
export function dispatchTeams(shader: Shader, rows: number, team: number, { family }: Tuning): Dispatch {
  if (team === 1) shader.include(ofOne);
  else if (family === 'subgroup' && team === shader.threads) {
    // The loops run the same number of times in every lane, which the compiler cannot see.
    shader
      .directive('enable subgroups')
      .directive('diagnostic(off, subgroup_uniformity)')
      .include(ofSubgroups);
  } else shader.include(inWorkgroup);
  return shader.constants({ TEAM: team }).dispatchThreads(rows * team);
}
