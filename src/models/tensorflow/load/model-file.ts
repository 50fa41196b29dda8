// What the readers of TensorFlow's three formats give, and the parts of a signature that they share.

import type { Flattened } from '../../../core/values.js';
import { typeName } from '../../../io/weights/tensorflow/data-types.js';
import { invalid } from '../../../protocol/status.js';
import type { Input, Signature, SignatureSource } from '../../signatures.js';
import type { TensorInfo } from '../model_pb.js';
import { partialShape } from './attributes.js';
import type { TfNode, TfValue } from './node.js';
import type { Scope } from './scope.js';

export interface StoredWeight {
  readonly values: Flattened;
  /** These two are for a variable. */
  readonly name?: string;
  readonly trainable?: boolean;
}

export interface ModelFile extends Pick<SignatureSource<TfNode>, 'signatures'> {
  readonly scope: Scope;
  /** Whether the shapes noted on the nodes can be trusted. Freezing and converting rewrite nodes and leave the notes. */
  readonly hasShapes?: boolean;
  /** Reads the values of those variables and constants that are stored outside the graph. */
  readWeights?(nodes: readonly TfNode[], take: (node: TfNode, weight: StoredWeight) => void): Promise<void>;
}

/** In earlier versions of the format, a shape without sizes stands for any shape. */
const FIRST_VERSION_WITH_SCALARS = 22;

export function inputOf(value: TfValue, { dtype, tensorShape }: Partial<TensorInfo>): Input<TfNode> {
  const isAnyShape =
    tensorShape?.dim.length === 0 && value.node.scope.file.version < FIRST_VERSION_WITH_SCALARS;
  return { value, type: typeName(dtype), shape: isAnyShape ? null : partialShape(tensorShape) };
}

export function placeholderInput(node: TfNode): Input<TfNode> {
  const { dtype, shape } = node.definition.attr;
  return inputOf(node.output(), { dtype: dtype?.type, tensorShape: shape?.shape });
}

const NO_RESULT =
  /^(Const|Placeholder|NoOp|Assert|Assign.*|Save.*|Restore.*|Print.*|.*Summary.*|Exit|Switch|Enter)$/;

/** The outputs are the nodes that nothing uses. Only unused placeholders are listed, since scheduling finds the others. */
export function guessSignature(scope: Scope): Signature<TfNode> {
  const nodes = [...scope.nodes.values()];
  const used = new Set(
    nodes.flatMap(({ definition }) => definition.input.map((input) => input.replace(/^\^|:\d+$/g, ''))),
  );
  const unused = nodes.filter(({ name }) => !used.has(name));
  // Freezing a function names its results Identity, and leaves unused nodes behind from its branches and loops.
  const wasFunction = unused.some(({ name, op }) => op === 'Identity' && /^Identity(_\d+)?$/.test(name));
  const isLeftOver = ({ name }: TfNode): boolean =>
    wasFunction && /(^|\/)(while|cond|Func)(_\d+)?\//.test(name);
  const outputs = unused.filter((node) => !NO_RESULT.test(node.op) && !node.isVariable && !isLeftOver(node));
  const inputs = unused.filter(
    ({ op, name }) => op === 'Placeholder' && !name.startsWith('unused_control_flow_input'),
  );
  if (outputs.length === 0)
    throw invalid('its graph has no node that could be an output. Name some in the option outputs');
  return {
    inputs: new Map(inputs.map((node) => [node.name, placeholderInput(node)])),
    outputs: new Map(outputs.map((node) => [node.name, node.output()])),
  };
}
