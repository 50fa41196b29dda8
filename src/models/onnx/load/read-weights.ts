// Reads the values of a model's tensors, and decides which become variables.

import type { TensorProto } from 'onnx-buf';
import { stats } from '../../../core/engine.js';
import { checking } from '../../../core/naming-errors.js';
import type { Flattened } from '../../../core/values.js';
import { quoted } from '../../../io/errors.js';
import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { readEntries } from '../../../io/weights/read-entries.js';
import { isFloat } from '../../../protocol/dtype.js';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { resolve, withNested, type Body } from '../../foreign-graph.js';
import { shapeDeciders, type Roles } from '../../shapes/deciders.js';
import type { Weights } from '../../weights.js';
import { typeName } from '../data-types.js';
import { PLAIN_OPS } from '../ops/index.js';
import { packed, type Packing } from './packing.js';
import type { OnnxNode, OnnxValue } from './scope.js';
import { embeddedValues, externalEntry, fromStored, isExternal, specOf } from './tensors.js';

/** Some exporters put the weights in `Constant` nodes. One that is this small is taken to be a number of the model's code. */
const LARGEST_CONSTANT = 16;

const BYTES_BETWEEN_WAITS = 2 ** 24;

const inputsAt = (node: OnnxNode, places: readonly number[] = []): OnnxValue[] =>
  places.flatMap((place) => node.inputAt(place) ?? []);

const ROLES: Roles<OnnxNode> = {
  readsOnlyShape: ({ op }) => op === 'onnx.Shape' || op === 'onnx.Size',
  givesIntegerOrBool: (node) =>
    /^onnx\.(Less|Greater|Equal)/.test(node.op) ||
    (node.op === 'onnx.Cast' && /int|bool/.test(typeName(node.attrs.to as number))),
  sizingInputs: (node) => inputsAt(node, PLAIN_OPS.get(node.op)?.sizedBy),
};

/** Gives the function that adds a node's values to `weights`, as a variable or as a constant. */
function adding(
  body: Body<OnnxNode>,
  nodes: readonly OnnxNode[],
  weights: Weights,
): (node: OnnxNode, values: Flattened) => void {
  const sources = nodes.flatMap(({ inputs }) => inputs.map(({ node }) => node));
  const deciders = shapeDeciders(
    nodes,
    [...body.parameters.flat().map(({ node }) => node), ...sources.filter(({ op }) => op === 'Parameter')],
    ROLES,
  );
  const original = (value: OnnxValue): OnnxNode => {
    let { node } = resolve(value);
    while (node.op === 'onnx.Identity' && node.inputs.length > 0) ({ node } = resolve(node.inputs[0]));
    return node;
  };
  const statistics = new Set(
    nodes.flatMap((node) => inputsAt(node, PLAIN_OPS.get(node.op)?.statistics).map(original)),
  );
  return (node, values) => {
    const { dtype, shape, quantization } = values;
    const looksTrained =
      isFloat(dtype) && shape.length > 0 && sizeOf(shape) > (node.isInitializer ? 0 : LARGEST_CONSTANT);
    if (quantization) weights.addVariable(node, values, node.name, false);
    else if (looksTrained && !deciders.has(node))
      weights.addVariable(node, values, node.name, !statistics.has(node));
    else weights.addConstant(node, values);
  };
}

/** Hands each tensor's values to `take`. All sizes are checked before any is allocated. */
async function readTensors(
  tensors: readonly TensorProto[],
  file: InputFile,
  loading: Loading,
  take: (tensor: TensorProto, values: Flattened) => Promise<void>,
): Promise<void> {
  const about = <T>(tensor: TensorProto, work: () => T): T =>
    checking(`the tensor ${quoted(tensor.name)}`, work);
  loading.checkSize(
    'the tensors take',
    tensors.reduce((total, tensor) => total + about(tensor, () => bytesOf(specOf(tensor))), 0),
  );
  const openers = new Map<string, () => Promise<InputFile>>();
  const open = (location: string): (() => Promise<InputFile>) =>
    openers.get(location) ?? openers.set(location, () => file.sibling(location)).get(location)!;
  const external = new Map(
    tensors.filter(isExternal).map((tensor) => [about(tensor, () => externalEntry(tensor, open)), tensor]),
  );
  await readEntries([...external.keys()], loading, (entry, { data }) =>
    take(external.get(entry)!, fromStored(external.get(entry)!, data)),
  );
  for (const tensor of tensors.filter((each) => !isExternal(each))) {
    const values = about(tensor, () => embeddedValues(tensor));
    tensor.rawData = new Uint8Array(0);
    await take(tensor, values);
    await loading.yieldIfDue();
  }
}

export async function readWeights(
  file: InputFile,
  body: Body<OnnxNode>,
  packings: readonly Packing[],
  weights: Weights,
  loading: Loading,
): Promise<void> {
  const nodes = withNested(body.nodes);
  const add = adding(body, nodes, weights);
  // All calls of a function share its tensors, and a packed weight has up to three.
  const users = new Map<TensorProto, ((values: Flattened) => unknown)[]>();
  const use = ({ tensor }: OnnxNode, user: (values: Flattened) => unknown): unknown =>
    users.get(tensor!)?.push(user) ?? users.set(tensor!, [user]);
  for (const node of new Set(nodes)) if (node.tensor) use(node, (values) => add(node, values));
  for (const packing of packings) {
    let parts: Flattened[] = [];
    const receive = async (values: Flattened, place: number): Promise<void> => {
      parts[place] = values;
      if (!packing.sources.every((_, each) => parts[each])) return;
      add(packing.node, await packed(packing, parts, loading));
      parts = [];
    };
    packing.sources.forEach((source, place) => use(source, (values) => receive(values, place)));
  }
  const copies = [...users].reduce(
    (total, [tensor, own]) => total + (own.length - 1) * tensor.rawData.length,
    0,
  );
  loading.checkSize('the copies of its shared tensors take', copies);

  let unstoredBytes = 0;
  await readTensors([...users.keys()], file, loading, async (tensor, values) => {
    unstoredBytes += values.data.byteLength;
    // An upload takes the array away, so only the last user gets the array itself.
    const own = users.get(tensor)!;
    for (const [i, user] of own.entries())
      await user(i < own.length - 1 ? { ...values, data: values.data.slice() } : values);
    if (unstoredBytes < BYTES_BETWEEN_WAITS) return;
    unstoredBytes = 0;
    // The worker handles messages in order, so once it answers, it has freed the earlier arrays.
    await stats();
  });
}
