// Reads a SavedModel's variables. The model's own restore op says which entry of the checkpoint each one takes.

import { damaged, quoted, unsupported } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { asStored } from '../../../io/weights/entry.js';
import { readEntries } from '../../../io/weights/read-entries.js';
import { decode } from '../../../io/weights/tensorflow/messages.js';
import { unescaped } from '../../../io/weights/tensorflow/object-graph.js';
import { openCheckpoint } from '../../../io/weights/tensorflow/read.js';
import { schedule } from '../../schedule.js';
import { VariableDefSchema, type MetaGraphDef, type SavedObject } from '../model_pb.js';
import { textIn } from './attributes.js';
import type { ModelFile } from './model-file.js';
import type { TfNode, TfValue } from './node.js';
import { origin } from './rewrite.js';
import type { Scope } from './scope.js';
import { ASSIGNMENTS } from './support.js';

/** The nodes that TensorFlow would run for a target, such as the op that restores the variables. */
export const nodesRunBy = (scope: Scope, name: string): readonly TfNode[] =>
  schedule<TfNode>({ name, parameters: [], results: [] }, { targets: [scope.value(name).node] }).nodes;

/** Each variable's key in the checkpoint. `slice` is empty unless the variable is one partition of that entry. */
function keysOf({ saverDef }: MetaGraphDef, scope: Scope): Map<TfNode, { key: string; slice: string }> {
  const textAt = (list: TfValue | undefined, index: number): string =>
    textIn(list && origin(list).node.definition.attr.value?.tensor?.stringVal[index]);
  const keys = new Map<TfNode, { key: string; slice: string }>();
  for (const { op, inputs } of saverDef?.restoreOpName ? nodesRunBy(scope, saverDef.restoreOpName) : []) {
    if (!ASSIGNMENTS.has(op) || inputs.length !== 2) continue;
    const [variable, { node: restore, index }] = inputs.map(origin);
    if (restore.op !== 'RestoreV2') continue;
    const [, names, slices] = restore.inputs;
    keys.set(variable.node, { key: textAt(names, index), slice: textAt(slices, index) });
  }
  return keys;
}

/** A key starts with the path from the root object to its variable. */
function objectAt(objects: readonly SavedObject[], key: string): SavedObject | undefined {
  const path = key
    .replace(/\/\.ATTRIBUTES\/.*/, '')
    .split('/')
    .map(unescaped);
  return path.reduce<SavedObject | undefined>(
    (object, name) => objects[object?.children.find(({ localName }) => localName === name)?.nodeId ?? -1],
    objects[0],
  );
}

/** TensorFlow 1 has no objects, and lists the trainable variables in a collection. */
function trainableInV1({ collectionDef }: MetaGraphDef): Set<string> {
  const listed = collectionDef.trainable_variables?.bytesList?.value ?? [];
  return new Set(listed.map((bytes) => decode('a variable', VariableDefSchema, bytes).variableName));
}

export const variableReader =
  (meta: MetaGraphDef, scope: Scope, file: InputFile, loading: Loading): ModelFile['readWeights'] =>
  async (nodes, take) => {
    const variables = nodes.filter(({ isVariable }) => isVariable);
    if (variables.length === 0) return;
    const [keys, trainable] = [keysOf(meta, scope), trainableInV1(meta)];
    const { entries } = await openCheckpoint(await file.sibling('variables/variables.index'));
    const byKey = new Map(entries.map((entry) => [entry.name, entry]));
    const wanted = new Map(
      variables.map((variable) => {
        const { key, slice } = keys.get(variable) ?? { key: variable.name };
        if (slice)
          throw unsupported(`the variable ${quoted(variable.name)} is partitioned. Freeze the graph first`);
        const entry = byKey.get(key);
        if (!entry) throw damaged(`its checkpoint has no value for the variable ${quoted(variable.name)}`);
        // Two variables may share an entry, so each gets a copy.
        return [asStored(entry), variable] as const;
      }),
    );
    await readEntries([...wanted.keys()], loading, (entry, values) => {
      const node = wanted.get(entry)!;
      const saved = objectAt(meta.objectGraphDef?.nodes ?? [], entry.name)?.variable;
      take(node, {
        values,
        name: saved?.name || node.name,
        trainable: saved?.trainable ?? trainable.has(`${node.name}:0`),
      });
    });
  };
