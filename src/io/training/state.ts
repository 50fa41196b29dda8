// What a caller hands to a save or a restore.

import { Variable } from '../../core/variable.js';
import { Optimizer } from '../../nn/optimizer.js';
import { invalid } from '../../protocol/status.js';
import { quoted } from '../errors.js';
import { namesOf, type NamedTensors } from '../weights/snapshot.js';
import { RESERVED } from '../weights/training-file.js';

/** The parts of a training run that live in the program. */
export interface TrainingState {
  readonly variables: NamedTensors<Variable>;
  /** One optimizer, or several by name. */
  readonly optimizer?: Optimizer | { readonly [name: string]: Optimizer } | readonly Optimizer[];
}

export function variablesOf(given: unknown): Map<string, Variable> {
  const variables = namesOf('variable', given, (value) => value instanceof Variable);
  const taken = [...variables.keys()].find((name) => name.startsWith(RESERVED));
  if (taken !== undefined) throw invalid(`a checkpoint keeps the name ${quoted(taken)} for itself`);
  return variables;
}

/** A lone optimizer has the empty name. */
export function optimizersOf(given: unknown): Map<string, Optimizer> {
  if (given instanceof Optimizer) return new Map([['', given]]);
  return namesOf('optimizer', given ?? {}, (value) => value instanceof Optimizer);
}
