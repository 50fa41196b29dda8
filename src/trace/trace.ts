// Runs a function on tensors that have no bytes, and keeps its primitives as a graph.

import { callSite, type CallSite } from '../core/call-site.js';
import { underSignal } from '../core/cancellation.js';
import type { Device } from '../core/device.js';
import { context, deviceFor, enqueue, withRecorders, type Recorder } from '../core/dispatch.js';
import { draws, reserveDraws } from '../core/draws.js';
import { Handle } from '../core/handle.js';
import { labelled } from '../core/op.js';
import { closeScope, openScope } from '../core/scope.js';
import { Tensor } from '../core/tensor.js';
import { tracing, withTracer, type Traced, type Tracer } from '../core/tracing.js';
import type { Variable } from '../core/variable.js';
import { checksInputs, traitsOf, type Attrs } from '../protocol/primitives/index.js';
import { bytesOf, type Spec } from '../protocol/shape.js';
import { GradwireError, show } from '../protocol/status.js';
import { ancestorsOf, GraphNode, type Body, type Output } from './graph.js';
import { aliases, inline } from './inline.js';
import type { Passes } from './passes.js';

/** A tensor or a variable that the traced function closed over. The trace retains each handle. */
export type Capture = Handle | Variable;

export const tensorOf = (capture: Capture): Tensor =>
  capture instanceof Handle ? new Tensor(capture) : capture;

/** The variables that each assignment sets. */
export const assignedBy = new WeakMap<GraphNode, Variable[]>();

class TracedValue implements Traced {
  readonly #run: number;

  constructor(
    readonly trace: Trace,
    readonly output: Output,
    run: number,
  ) {
    this.#run = run;
  }

  /** The functions of a branch or a loop share a trace, but only its placeholders. */
  get hasEnded(): boolean {
    return !this.trace.isOpen || (this.#run !== this.trace.runs && this.output.node.op !== 'Placeholder');
  }

  standIn(): Handle {
    const handle = aliases.current?.get(this.output);
    if (handle) return handle;
    const remedy = 'Return it from the function. In a gradFunc, pass it to save';
    throw this.#error(`escaped from the trace of ${this.trace.name}, and has no value. ${remedy}`);
  }

  refuseRead(): Error {
    const remedy = 'Return it, and read the result. To branch on it, use cond or where';
    return this.#error(`cannot be read while ${this.trace.name} is traced. ${remedy}`);
  }

  #error(problem: string): GradwireError {
    const { dtype, shape, node } = this.output;
    return new GradwireError(
      'FAILED_PRECONDITION',
      `the ${dtype} tensor of shape ${show(shape)} from ${node.placing.label} ${problem}`,
    );
  }
}

export interface TraceOptions {
  readonly name: string;
  readonly mayCreateVariables: boolean;
  readonly passes: Passes;
  /** For the body of a branch or a loop, which runs on one device and holds no upload. */
  readonly bodyOn?: Device;
  /** A stream of random numbers that it shares with other code. By default it has one of its own. */
  readonly stream?: typeof draws.stream;
}

/** A smaller result is unlikely to be the one that finds no memory, and so is not worth a stack trace. */
const LARGE_BYTES = 2 ** 20;

let nextKey = -2;

export class Trace implements Tracer {
  readonly name: string;
  readonly bodyOn?: Device;
  readonly stream: typeof draws.stream;
  isOpen = true;
  runs = 0;
  hasCreatedVariables = false;
  readonly parameters: Output[] = [];
  readonly captures = new Map<Capture, Output>();
  /** The variables that have been assigned, with their latest values. */
  assigned = new Map<Variable, Handle>();
  readonly devices = new Set<Device>();
  /** What it took for granted of values outside it, by subject. */
  readonly assumptions = new Map<object, () => boolean>();

  #nodes: GraphNode[] = [];
  readonly #parent = tracing.current;
  readonly #outerStream = draws.stream;
  /** Stands for the tapes around later runs. */
  readonly #witness: Recorder = {};
  readonly #firstValues = new Map<Variable, Handle>();
  readonly #arguments = new Map<Output, Handle>();

  constructor(readonly options: TraceOptions) {
    this.name = options.name;
    this.bodyOn = options.bodyOn;
    this.stream = options.stream ?? { call: 0 };
  }

  get draws(): number {
    return this.stream.call;
  }

  /** Given a handle, a variable may be initialised from it. */
  parameter(spec: Spec | Handle, device: Device): Handle {
    const output = this.#placeholder(spec, device, 'an argument');
    this.parameters.push(output);
    if (spec instanceof Handle) this.#arguments.set(output, spec);
    return this.handleOf(output).retain();
  }

  /** Runs `work` inside the trace, and gives its result with the nodes that it added. */
  run<T>(work: () => T): [T, GraphNode[]] {
    const [mark, stream] = [openScope(), draws.stream];
    draws.stream = this.stream;
    this.#nodes = [];
    this.runs++;
    try {
      return [
        withTracer(this, () => withRecorders([this.#witness], () => labelled(undefined, work))),
        this.#nodes,
      ];
    } finally {
      draws.stream = stream;
      closeScope(mark);
    }
  }

  outputOf(handle: Handle): Output {
    const { traced } = handle;
    if (traced instanceof TracedValue && traced.trace === this) return traced.output;
    let output = this.captures.get(handle);
    if (!output)
      this.captures.set(
        handle.retain(),
        (output = this.#placeholder(handle, handle.device, 'a captured tensor')),
      );
    return output;
  }

  /** Lets go of what it has captured. */
  release(): void {
    for (const capture of this.captures.keys()) if (capture instanceof Handle) capture.release();
    this.captures.clear();
  }

  close(): void {
    this.isOpen = false;
    this.#arguments.clear();
  }

  add(
    op: string,
    inputs: readonly Handle[],
    attrs: unknown,
    specs: readonly Spec[],
    device: Device,
  ): Handle[] {
    const { bodyOn } = this;
    // A function that was traced by itself may have copied values to the CPU for float64.
    if (bodyOn && op === 'Copy' && (attrs as Attrs<'Copy'>).isImplicit) device = bodyOn;
    if (bodyOn && !device.is(bodyOn)) {
      const problem = `${this.name} runs on ${bodyOn.name}, and cannot place an op on ${device.name}`;
      throw new GradwireError('UNIMPLEMENTED', problem);
    }
    if (traitsOf(op).isRandom && draws.areOutOfReach && !(attrs as Attrs<'Random'>).stream.key) {
      throw new GradwireError(
        'UNIMPLEMENTED',
        'a branch or a loop cannot repeat a random op from outside it. Take the gradient first',
      );
    }
    if (bodyOn && op === 'Upload') {
      inputs = withTracer(this.#parent, () =>
        enqueue('Upload', [], attrs as Attrs<'Upload'>, deviceFor([], attrs, device)),
      );
    }
    // What a body takes from outside is brought to its device before it runs.
    if (bodyOn && (op === 'Upload' || op === 'Copy')) [op, attrs] = ['Identity', undefined];
    const placing = {
      label: context.label ?? op,
      origin: context.origin,
      device,
      isHidden: !context.recorders.includes(this.#witness),
    };
    const node = new GraphNode(
      op,
      attrs,
      inputs.map((handle) => this.outputOf(handle)),
      specs,
      placing,
    );
    this.#nodes.push(node);
    this.devices.add(device);
    return node.outputs.map((output) => this.handleOf(output));
  }

  siteOf(op: string, specs: readonly Spec[]): CallSite | undefined {
    const mayFail = checksInputs(op) || traitsOf(op).mayFail;
    return mayFail || specs.some((spec) => bytesOf(spec) >= LARGE_BYTES) ? callSite() : undefined;
  }

  /** Only the first assumption about a subject counts. A branch or a loop makes them for the trace around it. */
  assume(holds: () => boolean, subject: object = holds): void {
    if (this.bodyOn) this.#parent?.assume(holds, subject);
    else if (!this.assumptions.has(subject)) this.assumptions.set(subject, holds);
  }

  read(variable: Variable): Handle {
    let handle = this.assigned.get(variable) ?? this.#firstValues.get(variable);
    if (!handle) {
      const outside = withTracer(undefined, () => variable.handle);
      const output = this.#placeholder(outside, outside.device, variable.name ?? 'a variable');
      this.captures.set(variable, output);
      const { quantization } = outside;
      if (quantization) this.assume(() => variable.quantization === quantization);
      handle = Object.assign(this.handleOf(output).retain(), { key: outside.key, variable });
      this.#firstValues.set(variable, handle);
    }
    return handle;
  }

  write(variable: Variable, value: Handle): void {
    const { node, index } = this.outputOf(value);
    if (index === 0) assignedBy.set(node, []);
    assignedBy.get(node)!.push(variable);
    this.assigned.set(variable, value.retain());
  }

  evaluate(value: Handle): Tensor {
    if (!this.options.mayCreateVariables) {
      const problem = `${this.name} may create variables only in its first trace. Create them outside it, or only once`;
      throw new GradwireError('FAILED_PRECONDITION', problem);
    }
    this.hasCreatedVariables = true;
    const outputs = [this.outputOf(value)];
    const nodes = ancestorsOf(this.#nodes, outputs);
    const inputs = [...new Set([...nodes.flatMap((node) => node.inputs), ...outputs])].filter(
      ({ node }) => node.op === 'Placeholder',
    );
    const sources = new Map<Output, Capture>(this.#arguments);
    for (const [capture, output] of this.captures) sources.set(output, capture);
    if (!inputs.every((input) => sources.has(input))) {
      throw new GradwireError(
        'FAILED_PRECONDITION',
        `a variable cannot start with a value that changes in each turn of ${this.name}`,
      );
    }
    const stream = draws.stream;
    draws.stream = this.#outerStream;
    try {
      // The first run will reserve these draws, so the variable starts as it would have without the trace.
      const base = reserveDraws(0);
      const compute = (): Tensor => {
        const body: Body = { inputs, nodes, outputs, draws: 0 };
        const [result] = inline(
          body,
          inputs.map((input) => tensorOf(sources.get(input)!)),
          { base },
        );
        return this.#parent?.evaluate(result.handle) ?? result;
      };
      return withTracer(this.#parent, () => withRecorders([], () => underSignal(undefined, compute)));
    } finally {
      draws.stream = stream;
    }
  }

  #placeholder(spec: Spec, own: Device, label: string): Output {
    const device = this.bodyOn ?? own;
    this.devices.add(device);
    return new GraphNode('Placeholder', undefined, [], [spec], { label, device }).outputs[0];
  }

  handleOf(output: Output): Handle {
    return new Handle(
      output.node.placing.device!,
      nextKey--,
      output,
      new TracedValue(this, output, this.runs),
    );
  }
}
