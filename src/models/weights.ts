// The values that a model starts with. Each is a variable on the device, or a constant that is still on the page.

import type { Device } from '../core/device.js';
import { upload } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import { tidy } from '../core/tidy.js';
import type { Flattened } from '../core/values.js';
import { Variable } from '../core/variable.js';
import { Namer } from '../graph/names.js';
import type { ForeignNode } from './foreign-graph.js';

export class Weights {
  readonly #byNode = new Map<ForeignNode, Variable | Flattened>();
  readonly #names = new Set<string>();
  readonly #namer = new Namer((name) => this.#names.has(name));

  constructor(readonly device: Device | undefined) {}

  of(node: ForeignNode): Variable | Flattened | undefined {
    return this.#byNode.get(node);
  }

  /** `values.data` may hold a single value for a whole tensor. */
  addConstant(node: ForeignNode, values: Flattened): void {
    this.#byNode.set(node, values);
  }

  /** The upload takes `values.data` away from the caller. A name that is taken gets a number. */
  addVariable(node: ForeignNode, values: Flattened, wantedName: string, trainable: boolean): void {
    const name = this.#namer.unique(wantedName);
    this.#names.add(name);
    this.#byNode.set(
      node,
      onDevice(this.device, () => tidy(() => new Variable(upload(values), trainable, name))),
    );
  }

  /** The variables by name, in the order of `nodes`. */
  variablesOf(nodes: Iterable<ForeignNode>): Map<string, Variable> {
    const variables = [...nodes].map((node) => this.of(node)).filter((weight) => weight instanceof Variable);
    return new Map(variables.map((variable) => [variable.name!, variable]));
  }

  dispose(): void {
    for (const variable of this.variablesOf(this.#byNode.keys()).values()) variable.dispose();
  }
}
