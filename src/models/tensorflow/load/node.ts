// A node of a TensorFlow graph. Each call of a function has its own nodes.

import type { Attributes } from '../../../graph/attributes.js';
import { damaged } from '../../../io/errors.js';
import { ForeignNode, type Value } from '../../foreign-graph.js';
import type { NodeDef, TensorProto } from '../model_pb.js';
import { attributesOf } from './attributes.js';
import { rewrite } from './rewrite.js';
import type { Scope } from './scope.js';

export type TfValue = Value<TfNode>;

/** Linking may change `op` and `inputs`. `definition`, `inputsInFile` and `controlsInFile` stay as the file has them. */
export class TfNode extends ForeignNode {
  isLinked = false;
  /** For an assertion, what it says when it fails. */
  message = '';

  constructor(
    readonly definition: NodeDef,
    readonly scope: Scope,
  ) {
    super(definition.name, definition.op, scope.file.budget);
  }

  get attrs(): Attributes {
    return attributesOf(this.definition);
  }

  get isVariable(): boolean {
    return /^(VarHandleOp|VariableV2|Variable)$/.test(this.op);
  }

  /** The value of a Const. */
  get tensor(): TensorProto {
    const tensor = this.definition.attr.value?.tensor;
    if (tensor) return tensor;
    throw damaged('it is a Const without a value');
  }

  inputsInFile(): TfValue[] {
    const { input } = this.definition;
    this.budget.spend(input.length);
    return input.filter((name) => !name.startsWith('^')).map((name) => this.scope.value(name));
  }

  controlsInFile(): TfNode[] {
    const controls = this.definition.input.filter((name) => name.startsWith('^'));
    return controls.flatMap((name) => this.scope.nodes.get(name.slice(1)) ?? []);
  }

  link(this: TfNode): void {
    if (this.isLinked) return;
    this.inputs = this.inputsInFile();
    this.isLinked = true;
    rewrite(this);
  }
}
