// Checks what a client sends against the contracts and shape rules, and keeps only the fields that it has checked.

import { numberOf } from '../../protocol/arguments.js';
import { CONTRACTS, type Contract, type ContractOp } from '../../protocol/contracts.js';
import { DTYPES, isBool } from '../../protocol/dtype.js';
import {
  count,
  draw,
  dtype,
  fieldsOf,
  flag,
  list,
  optional,
  quantization,
  record,
  recordOf,
  shape,
  stream,
  text,
  whole,
  type Field,
} from '../../protocol/fields.js';
import {
  hasKernel,
  inferSpecs,
  takesAll,
  takesPacked,
  type Attrs,
  type Op,
} from '../../protocol/primitives/index.js';
import type { Custom } from '../../protocol/primitives/kernels.js';
import { runsRoutines, type Routine, type RoutineOp } from '../../protocol/primitives/routines.js';
import type { Node, Program } from '../../protocol/program.js';
import { fillsBlocks } from '../../protocol/quantization.js';
import { bytesOf, sameShape, sizeOf, type Spec } from '../../protocol/shape.js';
import { GradwireError, invalid, show, type Status } from '../../protocol/status.js';
import { hasDoubles, type Terms } from '../remote/wire.js';

export const LIMITS = { values: 1_000_000, routines: 4096, nesting: 50 };

export const id = whole(0, Number.MAX_SAFE_INTEGER);
const SPEC_FIELDS = { dtype, shape, quantization: optional(quantization) };

function checkPacking<T extends Spec>(given: T): T {
  const { dtype, shape, quantization } = given;
  demand(
    !quantization || (dtype === 'float32' && fillsBlocks(shape, quantization)),
    'a quantised value must be float32, in whole blocks',
  );
  return given;
}

const spec: Field<Spec> = (name, given) => checkPacking(record<Spec>(SPEC_FIELDS)(name, given));
const anything: Field<never> = (_, value) => value;
const status = record<Status>({ code: text as Field<Status['code']>, message: text });

const table =
  (check: Field<number>): Field<Record<string, number>> =>
  (name, value) =>
    Object.fromEntries(
      Object.entries(recordOf(name, value)).map(([key, entry]) => [key, check(name, entry as never)]),
    );

const custom = record<Custom>({
  registryKey: text,
  wgsl: text,
  names: list(text),
  ints: table(numberOf),
  floats: table(numberOf),
  output: spec,
});

const sameSpecs = (a: readonly Spec[], b: readonly Spec[]): boolean =>
  a.length === b.length &&
  a.every(
    (each, i) =>
      each.dtype === b[i].dtype &&
      each.quantization === b[i].quantization &&
      sameShape(each.shape, b[i].shape),
  );

function demand(holds: boolean | undefined, problem: string): void {
  if (!holds) throw invalid(problem);
}

function checkCount(noun: keyof typeof LIMITS, size: number): void {
  if (size > LIMITS[noun])
    throw new GradwireError('RESOURCE_EXHAUSTED', `past the limit of ${LIMITS[noun]} for ${noun}`);
}

const isPredicate = (specs: readonly Spec[]): boolean =>
  specs.length === 1 && isBool(specs[0].dtype) && sizeOf(specs[0].shape) === 1;

type Flow = Attrs<'Scan'> & Attrs<'Call'>;

/** Whether the routines of each primitive fit its inputs, and each other. */
const FITS: Record<RoutineOp, (inputs: readonly Spec[], attrs: Flow) => boolean> = {
  Call: (inputs, { routines }) => routines.length === 1 && sameSpecs(routines[0].inputs, inputs),
  Cond: (inputs, { routines }) =>
    routines.length === 2 &&
    isPredicate(inputs.slice(0, 1)) &&
    routines.every(
      (each) => sameSpecs(each.inputs, inputs.slice(1)) && sameSpecs(each.results, routines[0].results),
    ),
  While: (inputs, { routines, carried }) =>
    routines.length === 2 &&
    routines.every((each) => sameSpecs(each.inputs, inputs)) &&
    isPredicate(routines[0].results) &&
    sameSpecs(routines[1].results, inputs.slice(0, carried)),
  Scan(inputs, { routines, carried, sliced, length }) {
    const stacks = inputs.slice(carried, carried + sliced);
    const slices = stacks.map(({ dtype, shape }) => ({ dtype, shape: shape.slice(1) }));
    return (
      routines.length === 1 &&
      carried + sliced <= inputs.length &&
      inputs.slice(0, carried + sliced).every(({ quantization }) => !quantization) &&
      stacks.every(({ shape }) => shape[0] === length) &&
      sameSpecs(routines[0].inputs, inputs.toSpliced(carried, sliced, ...slices)) &&
      sameSpecs(routines[0].results.slice(0, carried), inputs.slice(0, carried))
    );
  },
};

function uploadOf(given: unknown): Attrs<'Upload'> {
  const fields = { ...SPEC_FIELDS, data: anything, isBulk: flag, failure: optional(status) };
  const attrs = fieldsOf<Omit<Attrs<'Upload'>, 'pixels' | 'loan'>>(recordOf('an upload', given), fields);
  const { DeviceArray } = DTYPES[checkPacking(attrs).quantization ? 'uint8' : attrs.dtype];
  if (attrs.failure) return { ...attrs, data: new DeviceArray(0) };
  const { data } = attrs;
  demand(
    data instanceof DeviceArray,
    `the data of an upload of ${attrs.dtype} must be a ${DeviceArray.name}`,
  );
  demand(data.byteLength === bytesOf(attrs), 'the data of an upload does not fill its shape');
  demand(!isBool(attrs.dtype) || (data as Uint8Array).every((byte) => byte <= 1), 'a bool must be 0 or 1');
  return attrs;
}

/** The values of a client, or of one routine. Their ids only rise. */
class Values {
  readonly #specs = new Map<number, Spec>();
  next = 0;

  add(first: number, specs: readonly Spec[]): void {
    demand(first >= this.next, `the id ${first} has been used`);
    specs.forEach((each, i) => this.#specs.set(first + i, each));
    this.next = first + specs.length;
    checkCount('values', this.#specs.size);
  }

  get(at: number): Spec {
    demand(this.#specs.has(at), `there is no value ${at}`);
    return this.#specs.get(at)!;
  }

  release(at: number): void {
    demand(this.#specs.delete(at), `there is no value ${at} to release`);
  }
}

export class Validator {
  readonly #values = new Values();
  readonly #routines = new Map<number, Routine>();
  readonly #terms: Terms;

  constructor(terms: Terms) {
    this.#terms = terms;
  }

  specOf(at: unknown): Spec {
    return this.#values.get(id('the id', at as never));
  }

  program(given: unknown): Program {
    const fields = recordOf('a program', given) as Record<keyof Program, never>;
    const earlier = list((_, each) => this.#commands(each))('earlier', fields.earlier ?? []);
    return { ...this.#commands(fields), earlier: [...earlier], isSave: flag('isSave', fields.isSave) };
  }

  /** The routine of that id, in a list, which is given only the first time. */
  called(at: number, given: readonly Routine[]): Routine[] {
    demand(
      given.length === Number(!this.#routines.has(at)),
      `the routine ${at} must be sent once, before its first use`,
    );
    if (given.length > 0) checkCount('routines', this.#routines.set(at, given[0]).size);
    return [this.#routines.get(at)!];
  }

  routines(given: unknown, depth = 0): readonly Routine[] {
    checkCount('nesting', depth);
    return list((_, each) => this.#routine(each, depth))('routines', given as never);
  }

  #commands(given: unknown): Program {
    const fields = recordOf('a program', given) as Record<keyof Program, never>;
    const nodes = list((_, node) => this.#node(node, this.#values, 0))('nodes', fields.nodes);
    const [released, collected, forgotten] = (['released', 'collected', 'forgotten'] as const).map((name) => [
      ...list(id)(name, fields[name]),
    ]);
    for (const at of [...released, ...collected]) this.#values.release(at);
    for (const at of forgotten) this.#routines.delete(at);
    return { device: 'auto', nodes: [...nodes], released, collected, forgotten };
  }

  #routine(given: unknown, depth: number): Routine {
    const [specs, ids] = [list(spec), list(count)];
    const fields = {
      inputs: specs,
      consumed: ids,
      nodes: anything,
      valueCount: count,
      outputs: ids,
      results: specs,
      fuses: flag,
    };
    const routine = record<Routine>(fields)('a routine', given as never);
    const values = new Values();
    values.add(0, this.#storable(routine.inputs));
    const nodeOf: Field<Node> = (_, node: Node) => {
      demand(node?.output === values.next, "a routine's ids must follow each other");
      return this.#node(node, values, depth + 1);
    };
    const nodes = list(nodeOf)('nodes', routine.nodes as never);
    const results = routine.outputs.map((at) => values.get(at));
    demand(
      routine.valueCount === values.next && sameSpecs(results, routine.results),
      'a routine does not give what it says',
    );
    const consumed = new Set(routine.consumed.filter((at) => at < routine.inputs.length));
    demand(consumed.size === routine.consumed.length, 'a routine can use up only its inputs, once each');
    return { ...routine, nodes: [...nodes] };
  }

  #node(given: unknown, values: Values, depth: number): Node {
    const fields = {
      op: text,
      attrs: anything,
      inputs: list(id),
      output: id,
      label: text,
      signal: optional(id),
    };
    const node = record<Node>(fields as never)('a node', given as never);
    const inputs = node.inputs.map((at) => values.get(at));
    // An engine has one device, so all that is left of a copy is a new name.
    const op = node.op === 'Copy' ? 'Identity' : node.op;
    demand(depth === 0 || (op !== 'Upload' && op !== 'Call'), `a routine cannot hold ${op}`);
    if (runsRoutines(op) && Object.hasOwn(FITS, op)) {
      const attrs = this.#flowOf(node.attrs, depth);
      const full = op === 'Call' ? { ...attrs, routines: this.called(attrs.id, attrs.routines) } : attrs;
      demand(FITS[op](inputs, full), `the routines of ${op} do not fit its inputs`);
      values.add(node.output, inferSpecs(op, inputs, full));
      return { ...node, attrs } as Node;
    }
    const attrs = this.#attrsOf(op, inputs, op === node.op ? node.attrs : undefined);
    demand(
      inputs.every((input, i) => !input.quantization || takesPacked(op, i, inputs, attrs)),
      `${op} cannot take a quantised value there`,
    );
    values.add(node.output, this.#storable(inferSpecs(op, inputs, attrs as never)));
    return { ...node, op, attrs } as Node;
  }

  #storable(specs: readonly Spec[]): readonly Spec[] {
    demand(
      hasDoubles(this.#terms) || specs.every(({ dtype }) => dtype !== 'float64'),
      "this server's device has no float64",
    );
    return specs;
  }

  #flowOf(given: unknown, depth: number): Flow {
    const amount = optional(count, 0);
    return fieldsOf<Flow>(recordOf('the attributes', given), {
      routines: (_, routines) => this.routines(routines, depth),
      stream,
      id: optional(id, 0),
      carried: amount,
      sliced: amount,
      length: amount,
      reverse: flag,
      isSilent: flag,
      draws: optional(draw, 0),
    });
  }

  #attrsOf(op: Op, inputs: readonly Spec[], given: unknown): unknown {
    const misfit = `${show(op)} cannot take these inputs and attributes`;
    if (op === 'Upload' || op === 'Variable') {
      demand(inputs.length === Number(op === 'Variable'), misfit);
      return op === 'Upload' ? uploadOf(given) : undefined;
    }
    if (op === 'Custom') {
      if (!this.#terms.allowsWgsl)
        throw new GradwireError('PERMISSION_DENIED', 'this server runs no WGSL of yours');
      const attrs = custom('a kernel', given as never);
      demand(attrs.names.length === inputs.length && takesAll(op, [...inputs, attrs.output]), misfit);
      return attrs;
    }
    demand(Object.hasOwn(CONTRACTS, op) && hasKernel(op, 'auto'), `there is no primitive ${show(op)}`);
    const contract = CONTRACTS[op as ContractOp] as Contract<unknown>;
    const attrs = contract.attrs && fieldsOf(recordOf('the attributes', given), contract.attrs);
    const shapes = inputs.map(({ shape }) => shape);
    // A contract also admits the dtypes that a client widens, or runs a composite for. No kernel takes those.
    demand(contract.takes(inputs.map(({ dtype }) => dtype)) && takesAll(op, inputs), misfit);
    demand(contract.holds?.(shapes, attrs, inputs) ?? true, misfit);
    return attrs;
  }
}
