// The form that a file's graph has between being read and becoming a Graph: linked nodes, with no calls among them.

import type { AttrValue, NodeDef } from '../graph-def.js';
import type { Scope } from './scope.js';

export interface Value {
  readonly operation: Operation;
  readonly index: number;
}

/** A part of a graph: what `results` need, back to the parameters. Several values may stand for one parameter. */
export interface Body {
  readonly name: string;
  readonly parameters: readonly (readonly Value[])[];
  readonly results: readonly Value[];
}

export class Operation {
  readonly name: string;
  readonly attrs: ReadonlyMap<string, AttrValue>;
  /** This and the following fields start as the file has them. Lowering puts others in their place. */
  op: string;
  controls: readonly Operation[] = [];
  /** The assertions among its control edges. No result depends on their order, so they are kept apart. */
  assertions: readonly Operation[] = [];
  /** For an assertion, what it says when it fails. */
  message = '';
  bodies: readonly Body[] = [];
  /** For a call, the values that stand for its outputs. */
  replacements?: readonly Value[];
  isLowered = false;

  readonly #outputs = new Map<number, Value>();
  #inputs?: readonly Value[];

  constructor(
    readonly definition: NodeDef,
    readonly scope: Scope,
  ) {
    [this.name, this.op, this.attrs] = [definition.name, definition.op, definition.attr];
  }

  /** They are looked up at first use, so a part that nothing needs may be incomplete. */
  get inputs(): readonly Value[] {
    return (this.#inputs ??= this.scope.inputsOf(this));
  }

  set inputs(values: readonly Value[]) {
    this.#inputs = values;
  }

  output(index = 0): Value {
    if (!this.#outputs.has(index)) this.#outputs.set(index, { operation: this, index });
    return this.#outputs.get(index)!;
  }

  text(attribute: string): string {
    return new TextDecoder().decode(this.attrs.get(attribute)?.s);
  }
}

export const isVariable = ({ op }: Operation): boolean => /^(VarHandleOp|VariableV2|Variable)$/.test(op);
