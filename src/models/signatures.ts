// Chooses which inputs and outputs of a file to load.

import type { PartialShape } from '../graph/partial-shape.js';
import { quoted } from '../io/errors.js';
import { listOf } from '../protocol/arguments.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Value } from './foreign-graph.js';

export interface Input<Node> {
  readonly value: Value<Node>;
  /** The format's own name for the dtype. */
  readonly type: string;
  readonly shape: PartialShape;
}

export interface Signature<Node> {
  /** In the order in which `predict` takes them. */
  readonly inputs: ReadonlyMap<string, Input<Node>>;
  readonly outputs: ReadonlyMap<string, Value<Node>>;
}

/** What a file offers to choose from. */
export interface SignatureSource<Node> {
  /** Each is read only if it is chosen, so the others may be unsupported. */
  readonly signatures: ReadonlyMap<string, () => Signature<Node>>;
  /** For a file without signatures. */
  guessSignature(): Signature<Node>;
  findValue(name: string): Value<Node> | undefined;
}

/** The options of `loadModel` with these names. */
export interface SignatureChoice {
  readonly signature?: string;
  readonly outputs?: readonly string[];
}

function signatureNamed<Node>(
  { signatures }: SignatureSource<Node>,
  name?: string,
): Signature<Node> | undefined {
  const names = [...signatures.keys()];
  const read = signatures.get(name ?? (names.length === 1 ? names[0] : 'serving_default'));
  if (read || (name === undefined && names.length === 0)) return read?.();
  const choices = names.map(quoted).join(', ') || 'none';
  if (name === undefined)
    throw invalid(`it has several signatures. Choose one with the option signature: ${choices}`);
  throw new GradwireError('NOT_FOUND', `it has no signature ${show(name)}. Its signatures are ${choices}`);
}

export function chooseSignature<Node>(file: SignatureSource<Node>, choice: SignatureChoice): Signature<Node> {
  const signature = signatureNamed(file, choice.signature);
  if (!choice.outputs) return signature ?? file.guessSignature();
  const valueOf = (name: string): Value<Node> => {
    const value = typeof name === 'string' && (signature?.outputs.get(name) ?? file.findValue(name));
    if (value) return value;
    throw new GradwireError('NOT_FOUND', `it has no output and no node ${show(name)}`);
  };
  const outputs = new Map(listOf('outputs', choice.outputs).map((name) => [name, valueOf(name)]));
  return { inputs: signature?.inputs ?? new Map(), outputs };
}
