// Traces the functions of a branch or a loop, which share their inputs, and runs them as one primitive.

import type { Device } from '../core/device.js';
import { tensorsOf, unpacked } from '../core/dispatch.js';
import type { Handle } from '../core/handle.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { assignAll, type Variable } from '../core/variable.js';
import type { Routine } from '../protocol/primitives/routines.js';
import { indicesUpTo, type Spec } from '../protocol/shape.js';
import { GradwireError } from '../protocol/status.js';
import type { Body, GraphNode, Output } from './graph.js';
import { lower } from './lower.js';
import { passesOf } from './optimizers.js';
import { optimize } from './passes.js';
import { tensorOf, Trace, type Capture } from './trace.js';

/**
 * For each routine, the graph that it came from, which its derivatives need, and which inputs are assigned variables.
 */
const sources = new WeakMap<Routine, { body: Body; assigned: readonly number[] }>();

/** `varies` flags the inputs that a derivative is taken with respect to. */
export function bodyOf(routine: Routine, varies: readonly boolean[] = []): Body {
  const source = sources.get(routine);
  if (source && !source.assigned.some((i) => varies[i])) return source.body;
  throw new GradwireError(
    'UNIMPLEMENTED',
    source
      ? 'a body has no derivative with respect to a variable that it assigns. Carry the value instead'
      : 'a body that was loaded from JSON has no derivative, and vmap cannot map it',
  );
}

interface Part {
  readonly nodes: readonly GraphNode[];
  readonly results: readonly Output[];
  readonly assigned: ReadonlyMap<Variable, Output>;
}

/** A variable that any of the functions assigns becomes part of the state: an extra input and an extra result. */
export class Bodies {
  readonly #trace: Trace;
  readonly #parts: Part[] = [];
  #parameters?: Handle[];
  readonly #device: Device;
  readonly #specs: readonly Spec[];
  readonly #carried: number;

  constructor(name: string, device: Device, specs: readonly Spec[], carried: number) {
    this.#device = device;
    this.#specs = specs;
    this.#carried = carried;
    const outer = tracing.current instanceof Trace ? tracing.current.options : undefined;
    this.#trace = new Trace({
      name,
      mayCreateVariables: true,
      bodyOn: device,
      passes: outer?.passes ?? passesOf(),
    });
  }

  get draws(): number {
    return this.#trace.draws;
  }

  /** Gives whether the function assigned a variable. */
  add(f: (parameters: Tensor[]) => readonly Tensor[]): boolean {
    const run = (): Omit<Part, 'nodes'> => {
      this.#parameters ??= this.#specs.map(({ dtype, shape }) =>
        this.#trace.parameter({ dtype, shape }, this.#device),
      );
      const results = f(tensorsOf(this.#parameters)).map((x) => this.#trace.outputOf(unpacked(x).handle));
      return {
        results,
        assigned: new Map(
          [...this.#trace.assigned].map(([variable, value]) => [variable, this.#trace.outputOf(value)]),
        ),
      };
    };
    this.#trace.assigned = new Map();
    const [part, nodes] = onDevice(this.#device, () => this.#trace.run(run));
    this.#parts.push({ ...part, nodes });
    return part.assigned.size > 0;
  }

  /** `leading` are the inputs of the primitive before the parameters. */
  run(
    op: 'Cond' | 'While' | 'Scan',
    leading: readonly Tensor[],
    args: readonly Tensor[],
    call: (operands: Tensor[], routines: Routine[], carried: number) => Tensor[],
  ): Tensor[] {
    this.#trace.close();
    const variables = [...new Set(this.#parts.flatMap(({ assigned }) => [...assigned.keys()]))];
    const rest = [...this.#trace.captures.keys()].filter(
      (capture) => !variables.includes(capture as Variable),
    );
    const placeholderOf = (capture: Capture): Output => this.#trace.captures.get(capture)!;
    const inputs = [
      ...this.#trace.parameters.toSpliced(this.#carried, 0, ...variables.map(placeholderOf)),
      ...rest.map(placeholderOf),
    ];
    const routines = this.#parts.map(({ nodes, results, assigned }, i) => {
      const isTest = op === 'While' && i === 0;
      const values = isTest
        ? []
        : variables.map((variable) => assigned.get(variable) ?? placeholderOf(variable));
      const body = {
        inputs,
        nodes,
        outputs: results.toSpliced(this.#carried, 0, ...values),
        draws: this.#trace.draws,
      };
      const consumed = isTest || op === 'Cond' ? [] : indicesUpTo(this.#carried + variables.length);
      const routine = lower(
        optimize(body, this.#trace.options.passes),
        consumed,
        this.#trace.options.passes.fusion,
      );
      sources.set(routine, { body, assigned: variables.map((_, i) => this.#carried + i) });
      return routine;
    });
    const operands = [...leading, ...args.toSpliced(this.#carried, 0, ...variables), ...rest.map(tensorOf)];
    const outputs = onDevice(this.#device, () => call(operands, routines, this.#carried + variables.length));
    const values = outputs.splice(this.#carried, variables.length);
    assignAll(variables.map((variable, i) => [variable, values[i]]));
    return outputs;
  }

  /** Calls `work`, and then lets go of what the functions captured. */
  use<T>(work: (bodies: this) => T): T {
    try {
      return work(this);
    } finally {
      this.#trace.close();
      this.#trace.release();
    }
  }
}
