// Restores a SavedModel's variables. The model's own restore op says which entry of the checkpoint each one takes.

import { damaged, parsing, quoted, unsupported } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { readEntries } from '../../../io/weights/read-entries.js';
import { openCheckpoint } from '../../../io/weights/tensorflow/read.js';
import { origin } from './lowering.js';
import { VariableDef, type MetaGraph, type SavedObject } from './meta-graph.js';
import type { ModelFile, Restored } from './model-file.js';
import { isVariable, type Operation, type Value } from './operation.js';
import { stepsOfTarget } from './schedule.js';
import type { Scope } from './scope.js';
import { ASSIGNMENTS } from './support.js';

/** The key of each variable, and the part of that entry that it holds if it is one of several partitions. */
function keysOf({ saver }: MetaGraph, scope: Scope): Map<Operation, { key: string; slice: string }> {
  const textAt = (list: Value | undefined, index: number): string =>
    new TextDecoder().decode(list && origin(list).operation.attrs.get('value')?.tensor?.strings[index]);
  const keys = new Map<Operation, { key: string; slice: string }>();
  for (const { operation, inputs } of saver?.restoreOp ? stepsOfTarget(scope, saver.restoreOp) : []) {
    if (!ASSIGNMENTS.has(operation.op) || inputs.length !== 2) continue;
    const [variable, { operation: restore, index }] = inputs.map(origin);
    if (restore.op !== 'RestoreV2') continue;
    keys.set(variable.operation, {
      key: textAt(restore.inputs[1], index),
      slice: textAt(restore.inputs[2], index),
    });
  }
  return keys;
}

/** A key is the path from the root to the object, in which `.S` is a slash and `..` a dot. */
function objectAt(objects: readonly SavedObject[], key: string): SavedObject | undefined {
  const path = key.replace(/\/\.ATTRIBUTES\/.*/, '').split('/');
  return path.reduce<SavedObject | undefined>((object, step) => {
    const name = step.replace(/\.[.S]/g, (escape) => (escape === '.S' ? '/' : '.'));
    return objects[object?.children.find((child) => child.name === name)?.id ?? -1];
  }, objects[0]);
}

function describer({
  objects,
  collections,
}: MetaGraph): (variable: Operation, key: string) => Omit<Restored, 'values'> {
  const listed = collections.get('trainable_variables')?.messages?.values ?? [];
  const trained = new Set(listed.map((each) => parsing('a variable', () => VariableDef.decode(each).name)));
  return ({ name }, key) => {
    const saved = objects && objectAt(objects.nodes, key)?.variable;
    return { name: saved?.name || name, trainable: saved?.trainable ?? trained.has(`${name}:0`) };
  };
}

export const restorer =
  (meta: MetaGraph, scope: Scope, file: InputFile, loading: Loading): ModelFile['restore'] =>
  async (sources, take) => {
    const variables = sources.filter(isVariable);
    if (variables.length === 0) return;
    const [keys, describe] = [keysOf(meta, scope), describer(meta)];
    const { entries } = await openCheckpoint(await file.sibling('variables/variables.index'));
    const byKey = new Map(entries.map((entry) => [entry.name, entry]));
    const wanted = new Map(
      variables.map((variable) => {
        const { key, slice } = keys.get(variable) ?? { key: variable.name };
        if (slice)
          throw unsupported(`the variable ${quoted(variable.name)} is partitioned. Freeze the graph first`);
        const entry = byKey.get(key);
        if (!entry) throw damaged(`its checkpoint has no value for the variable ${quoted(variable.name)}`);
        // Each variable has its own copy of the entry, in case two share one.
        return [{ ...entry }, variable] as const;
      }),
    );
    await readEntries([...wanted.keys()], loading, (entry, values) => {
      const variable = wanted.get(entry)!;
      take(variable, { values, ...describe(variable, entry.name) });
    });
  };
