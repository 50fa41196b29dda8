// A checkpoint's copy of Python's objects, by which `tf.train.Checkpoint` ties each variable to its key.

import { int32, message, plain, repeated, string } from './protobuf.js';

export const OBJECT_GRAPH_KEY = '_CHECKPOINTABLE_OBJECT_GRAPH';

export interface Child {
  id: number;
  name: string;
}

export const Child = message<Child>(() => ({ id: [1, plain(int32, 0)], name: [2, plain(string, '')] }));

interface StoredTensor {
  name: string;
  fullName: string;
  key: string;
}

const StoredTensor = message<StoredTensor>(() => ({
  name: [1, plain(string, '')],
  fullName: [2, plain(string, '')],
  key: [3, plain(string, '')],
}));

interface SlotVariable {
  variable: number;
  name: string;
  slot: number;
}

const SlotVariable = message<SlotVariable>(() => ({
  variable: [1, plain(int32, 0)],
  name: [2, plain(string, '')],
  slot: [3, plain(int32, 0)],
}));

interface Trackable {
  children: Child[];
  tensors: StoredTensor[];
  slots: SlotVariable[];
}

const Trackable = message<Trackable>(() => ({
  children: [1, repeated(Child)],
  tensors: [2, repeated(StoredTensor)],
  slots: [3, repeated(SlotVariable)],
}));

export const TrackableGraph = message<{ objects: Trackable[] }>(() => ({
  objects: [1, repeated(Trackable)],
}));

/** The path of an object, that of the optimizer and the name of its slot if it is one, and the attribute. */
const KEY = /^(.+?)(?:\/\.OPTIMIZER_SLOT\/(.+)\/([^/]+))?\/\.ATTRIBUTES\/([^/]+)$/s;

const unescaped = (name: string): string =>
  name.replace(/\.([.S])/g, (_, code) => (code === 'S' ? '/' : '.'));

/** The objects that these keys spell out, if any is a key as TensorFlow 2 writes them. */
export function objectGraphOf(keys: Iterable<string>): Uint8Array | undefined {
  const objects: Trackable[] = [];
  const ids = new Map<string, number>();
  const add = (): number => objects.push({ children: [], tensors: [], slots: [] }) - 1;
  const root = add();
  const objectAt = (path: string): number =>
    path.split('/').reduce((parent, name) => {
      let id = ids.get(`${parent}/${name}`);
      if (id === undefined) {
        ids.set(`${parent}/${name}`, (id = add()));
        objects[parent].children.push({ id, name: unescaped(name) });
      }
      return id;
    }, root);

  for (const key of keys) {
    const [, path, optimizer, slot, attribute] = KEY.exec(key) ?? [];
    if (!path) continue;
    const id = optimizer ? add() : objectAt(path);
    if (optimizer)
      objects[objectAt(optimizer)].slots.push({ variable: objectAt(path), name: unescaped(slot), slot: id });
    objects[id].tensors.push({ name: unescaped(attribute), fullName: '', key });
  }
  return objects.length > 1 ? TrackableGraph.encode({ objects }) : undefined;
}
