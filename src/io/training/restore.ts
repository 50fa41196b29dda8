// A restore checks everything, then reads everything, and only then assigns.

import { draws } from '../../core/draws.js';
import { checking } from '../../core/naming-errors.js';
import { constantLike } from '../../core/operands.js';
import { scoped } from '../../core/scope.js';
import type { Tensor } from '../../core/tensor.js';
import { dispose } from '../../core/tidy.js';
import { assignAll, type Variable } from '../../core/variable.js';
import type { Optimizer } from '../../nn/optimizer.js';
import { stateSpecs } from '../../nn/precision.js';
import { optionsOf } from '../../protocol/arguments.js';
import { sameShape, type Spec } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { damaged, quoted } from '../errors.js';
import type { InputFile } from '../input-file.js';
import { load, type FileSearch, type Loading, type LoadOptions, type Source } from '../loading.js';
import { asStored, type Entry } from '../weights/entry.js';
import { isSafetensors, readSafetensors } from '../weights/safetensors.js';
import {
  counterName,
  isTraining,
  readTraining,
  stateName,
  type TrainingContents,
} from '../weights/training-file.js';
import { uploadEntries } from '../weights/upload.js';
import { otherFormatError } from '../wrong-files.js';
import type { TrainingPosition } from './save.js';
import { optimizersOf, variablesOf, type TrainingState } from './state.js';

type Variables = ReadonlyMap<string, Variable>;
type Optimizers = ReadonlyMap<string, Optimizer>;

const CHECKPOINT: FileSearch = { what: 'checkpoint', usualNames: [], patterns: [/\.safetensors$/i] };

async function contentsOf(file: InputFile): Promise<TrainingContents> {
  const contents = isSafetensors(file.head) ? await readSafetensors(file) : undefined;
  if (contents && isTraining(contents))
    return readTraining(file, { ...contents, entries: contents.entries.map(asStored) });
  if (contents) throw invalid('it holds weights, but no training state. Open it with loadWeights');
  throw (
    otherFormatError(file.head) ??
    damaged('it is truncated or corrupted, or was not written by saveCheckpoint')
  );
}

const described = ({ dtype, shape }: Spec): string => `${dtype} ${show(shape)}`;
const sameSpec = (a: Spec, b: Spec): boolean => a.dtype === b.dtype && sameShape(a.shape, b.shape);

function* mismatches(
  { entries, progress }: TrainingContents,
  variables: Variables,
  optimizers: Optimizers,
): Iterable<string> {
  const saved = new Map(entries.map((entry) => [entry.name, entry]));
  for (const [name, variable] of variables) {
    const entry = saved.get(name);
    if (!entry) yield `${quoted(name)} is missing from the checkpoint`;
    else if (!sameSpec(entry, variable))
      yield `${quoted(name)} is ${described(variable)}, but was saved as ${described(entry)}`;
  }
  for (const name of saved.keys())
    if (!variables.has(name)) yield `${quoted(name)} was saved, but is not among the variables`;
  const kind = (method: string, slots: number): string =>
    `${method} with ${slots} ${slots === 1 ? 'slot' : 'slots'}`;
  for (const [name, { state }] of optimizers) {
    const label = name ? `the optimizer ${quoted(name)}` : 'the optimizer';
    const found = progress.optimizers.find((each) => each.name === name);
    const [now, then] = [
      kind(state.method.name, state.method.slots),
      found && kind(found.method, found.slots),
    ];
    if (now !== then)
      yield then ? `${label} is ${now}, but was saved as ${then}` : `${label} is missing from the checkpoint`;
  }
}

/** One variable to restore. `target` may create it, so it is called only after all reads. Without an entry it gets zeros. */
interface Assignment {
  readonly beside: Variable;
  readonly target: () => Variable;
  readonly entry: Entry | undefined;
}

function* optimizerAssignments(
  contents: TrainingContents,
  index: number,
  optimizer: Optimizer,
  variables: Variables,
): Iterable<Assignment> {
  const stored = (name: string, spec: Spec): Entry | undefined => {
    const entry = contents.state.get(name);
    if (entry && !sameSpec(entry, spec)) throw damaged(`the state ${quoted(name)} is corrupted`);
    return entry;
  };
  const { method, slots, counters } = optimizer.state;
  for (const [name, variable] of variables)
    for (const [slot, spec] of stateSpecs(variable, method.slots).entries()) {
      const entry = stored(stateName(index, method.slots, slot, name), spec);
      if (entry || slots.has(variable))
        yield { beside: variable, target: () => optimizer.slotsOf(variable)[slot], entry };
    }
  const entry = stored(counterName(index), { dtype: 'int32', shape: [] });
  const oneOnEachDevice = new Map([...variables.values()].map((variable) => [variable.device, variable]));
  for (const beside of entry ? oneOnEachDevice.values() : counters)
    yield { beside, target: () => optimizer.counterOn(beside.handle.device), entry };
}

async function assign(assignments: readonly Assignment[], loading: Loading): Promise<void> {
  const values = new Map<Assignment, Tensor>();
  try {
    for (const device of new Set(assignments.map(({ beside }) => beside.handle.device))) {
      const own = assignments.filter(({ beside, entry }) => entry && beside.handle.device === device);
      const tensors = await uploadEntries(
        own.map(({ entry }) => entry!),
        loading,
        device,
      );
      own.forEach((assignment, i) => values.set(assignment, tensors[i]));
    }
    // A variable that was disposed meanwhile must fail before any other has changed.
    for (const { beside } of assignments) void beside.handle;
    scoped(() => {
      const updates = assignments.map((assignment) => {
        const target = assignment.target();
        return [target, values.get(assignment) ?? constantLike(target.handle, 0)] as const;
      });
      // A variable may go by several names.
      assignAll([...new Map(updates)]);
    });
  } finally {
    dispose([...values.values()]);
  }
}

/**
 * Restores the variables, the optimizer if one is given, and the random state. It lists every name and shape that
 * does not match, and changes nothing if it fails. With no checkpoint there, it rejects with `NOT_FOUND`.
 */
export async function restoreCheckpoint(
  source: Source,
  state: TrainingState,
  options?: LoadOptions | null,
): Promise<TrainingPosition> {
  const [variables, optimizers] = checking('restoreCheckpoint', () => {
    // One object may serve both a save and a restore.
    const given = optionsOf(state as TrainingState & TrainingPosition, [
      'variables',
      'optimizer',
      'step',
      'metadata',
    ]);
    return [variablesOf(given.variables), optimizersOf(given.optimizer)] as const;
  });
  return load('restoreCheckpoint', source, options, CHECKPOINT, async (file, loading) => {
    const contents = await contentsOf(file);
    const problems = [...mismatches(contents, variables, optimizers)];
    if (problems.length > 0)
      throw invalid(`it does not match, so nothing was restored:\n  ${problems.join('\n  ')}`);
    const { step, random, metadata, optimizers: saved } = contents.progress;
    const ofVariables = contents.entries.map((entry): Assignment => {
      const variable = variables.get(entry.name)!;
      return { beside: variable, target: () => variable, entry };
    });
    const ofOptimizers = saved.flatMap(({ name }, index) => {
      const optimizer = optimizers.get(name);
      return optimizer ? [...optimizerAssignments(contents, index, optimizer, variables)] : [];
    });
    await assign([...ofVariables, ...ofOptimizers], loading);
    for (const { name, learningRate } of saved) {
      const optimizer = optimizers.get(name);
      if (optimizer && learningRate !== undefined && !Number.isNaN(optimizer.learningRate))
        optimizer.learningRate = learningRate;
    }
    draws.stream = { key: random.key, call: random.call };
    return { step, metadata };
  });
}
