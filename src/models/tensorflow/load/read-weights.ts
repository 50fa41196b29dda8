// Reads the values of a model's variables and constants, and decides which constants become variables.

import { checking } from '../../../core/naming-errors.js';
import type { Flattened } from '../../../core/values.js';
import { shapesAgree, showShape } from '../../../graph/partial-shape.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { Loading } from '../../../io/loading.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { isFloat } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import { show } from '../../../protocol/status.js';
import { withNested, type Body } from '../../foreign-graph.js';
import { shapeDeciders, type Roles } from '../../shapes/deciders.js';
import type { Weights } from '../../weights.js';
import type { TensorProto } from '../model_pb.js';
import { specOf, TensorReader } from '../tensors.js';
import { partialShape } from './attributes.js';
import type { ModelFile, StoredWeight } from './model-file.js';
import type { TfNode } from './node.js';

const ROLES: Roles<TfNode> = {
  readsOnlyShape: ({ op }) => /^(ShapeN?|Size|Rank)$/.test(op),
  givesIntegerOrBool: (node) =>
    /^(Range|Less|Greater|Equal|NotEqual)/.test(node.op) ||
    (node.op === 'Cast' && /int|bool/.test(String(node.attrs.DstT))),
  sizingInputs: ({ op, inputs }) => (op === 'ScaleAndTranslate' ? inputs.slice(1) : []),
};

function checkSpec(node: TfNode, { dtype, shape }: Flattened): void {
  const stated = node.isVariable
    ? partialShape(node.definition.attr.shape?.shape)
    : specOf(node.tensor).shape;
  if (!shapesAgree(stated, shape))
    throw damaged(`it has the shape ${showShape(stated)}, but its stored value has ${show(shape)}`);
  const statedDType = node.isVariable && node.attrs.dtype ? dtypeNamed(node.attrs.dtype) : dtype;
  if (statedDType !== dtype)
    throw damaged(`it has the dtype ${statedDType}, but its stored value has ${dtype}`);
}

const looksTrained = ({ dtype, shape, data }: Flattened): boolean =>
  isFloat(dtype) && shape.length > 0 && data.length === sizeOf(shape) && data.length > 0;

/** A model without variables was frozen, which turned its variables into constants. Those become variables again. */
export async function readWeights(
  file: ModelFile,
  body: Body<TfNode>,
  weights: Weights,
  loading: Loading,
): Promise<void> {
  const nodes = [...new Set(withNested(body.nodes))].filter((node) => node.op === 'Const' || node.isVariable);
  const isFrozen = !nodes.some(({ isVariable }) => isVariable);
  const deciders = shapeDeciders(
    body.nodes,
    body.parameters.flat().map(({ node }) => node),
    ROLES,
  );
  const mayUnfreeze = new Set(isFrozen ? body.nodes.filter((node) => !deciders.has(node)) : []);
  const take = (node: TfNode, { values, name, trainable = false }: StoredWeight): void => {
    checking(`node ${quoted(node.name)}`, () => checkSpec(node, values));
    if (node.isVariable || (mayUnfreeze.has(node) && looksTrained(values)))
      weights.addVariable(
        node,
        values,
        name ?? node.name.replace(/\/ReadVariableOp(_\d+)?\/resource$/, '$1'),
        trainable,
      );
    else weights.addConstant(node, values);
  };
  await file.readWeights?.(nodes, take);

  const reader = new TensorReader();
  const alreadyRead = new Map<TensorProto, Flattened>();
  for (const node of nodes.filter((each) => !weights.of(each))) {
    const values = checking(`node ${quoted(node.name)}`, () => {
      if (node.isVariable)
        throw damaged('it is a variable, and the file has no value for it. Freeze the graph first');
      if (!alreadyRead.has(node.tensor)) alreadyRead.set(node.tensor, reader.read(node.tensor));
      return alreadyRead.get(node.tensor)!;
    });
    // All calls of a function share its constants, and an upload takes the array away.
    const needsCopy = node.scope.depth > 0 && mayUnfreeze.has(node);
    take(node, { values: needsCopy ? { ...values, data: values.data.slice() } : values });
    await loading.yieldIfDue();
  }
}
