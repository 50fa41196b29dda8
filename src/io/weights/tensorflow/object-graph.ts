// A checkpoint describes the Python objects that were saved. `tf.train.Checkpoint` needs that to restore by object.

import { create } from '@bufbuild/protobuf';
import {
  ObjectReferenceSchema,
  TrackableObject_AttributeSchema,
  TrackableObject_SlotSchema,
  TrackableObjectGraphSchema,
  TrackableObjectSchema,
  type TrackableObject,
} from './checkpoint_pb.js';
import { encode } from './messages.js';

export const OBJECT_GRAPH_KEY = '_CHECKPOINTABLE_OBJECT_GRAPH';

/** A key is an object's path, then for an optimizer's slot the optimizer's path and the slot's name, then an attribute. */
const KEY = /^(.+?)(?:\/\.OPTIMIZER_SLOT\/(.+)\/([^/]+))?\/\.ATTRIBUTES\/([^/]+)$/s;

/** In a step of a path, `.S` stands for a slash and `..` for a dot. */
export const unescaped = (name: string): string =>
  name.replace(/\.([.S])/g, (_, code) => (code === 'S' ? '/' : '.'));

/** The encoded objects that these keys imply, or `undefined` if no key has TensorFlow 2's form. */
export function objectGraphOf(keys: Iterable<string>): Uint8Array | undefined {
  const objects: TrackableObject[] = [];
  const ids = new Map<string, number>();
  const add = (): number => objects.push(create(TrackableObjectSchema)) - 1;
  const root = add();
  const objectAt = (path: string): number =>
    path.split('/').reduce((parent, name) => {
      let id = ids.get(`${parent}/${name}`);
      if (id === undefined) {
        ids.set(`${parent}/${name}`, (id = add()));
        objects[parent].children.push(
          create(ObjectReferenceSchema, { nodeId: id, localName: unescaped(name) }),
        );
      }
      return id;
    }, root);

  for (const key of keys) {
    const [, path, optimizer, slot, attribute] = KEY.exec(key) ?? [];
    if (!path) continue;
    const id = optimizer ? add() : objectAt(path);
    if (optimizer)
      objects[objectAt(optimizer)].slotVariables.push(
        create(TrackableObject_SlotSchema, {
          originalVariableNodeId: objectAt(path),
          slotName: unescaped(slot),
          slotVariableNodeId: id,
        }),
      );
    objects[id].attributes.push(
      create(TrackableObject_AttributeSchema, { name: unescaped(attribute), checkpointKey: key }),
    );
  }
  return objects.length > 1 ? encode(TrackableObjectGraphSchema, { nodes: objects }) : undefined;
}
