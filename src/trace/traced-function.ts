// One trace of a jitted function, and the two ways to run it.

import { underSignal } from '../core/cancellation.js';
import type { Device } from '../core/device.js';
import { context, deviceFor, enqueue, handlesOf, tensorsOf } from '../core/dispatch.js';
import { reserveDraws } from '../core/draws.js';
import { Handle } from '../core/handle.js';
import { checking } from '../core/naming-errors.js';
import { labelled } from '../core/op.js';
import { scoped } from '../core/scope.js';
import { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import { Variable } from '../core/variable.js';
import { checkSynchronous } from '../protocol/arguments.js';
import type { DeviceChoice } from '../protocol/devices.js';
import type { Routine } from '../protocol/primitives/routines.js';
import type { Stream } from '../protocol/stream.js';
import { ancestorsOf, type Body } from './graph.js';
import { inline } from './inline.js';
import { lower, splitConstants } from './lower.js';
import { Nesting } from './nesting.js';
import { passesOf, plugins, type Plugin } from './optimizers.js';
import { hasEffect, optimize } from './passes.js';
import { assignedBy, tensorOf, Trace, type Capture, type TraceOptions } from './trace.js';

/** A tensor is an input of a trace. A variable goes by reference, as any other object does. */
export const isInput = (leaf: unknown): leaf is Tensor =>
  leaf instanceof Tensor && !(leaf instanceof Variable);

/** The optimized graph as the worker has it. */
interface Executable {
  readonly id: number;
  readonly routine: Routine;
  readonly constants: readonly Handle[];
  readonly plugin: Plugin | undefined;
  /** The connection's count when the constants were made. If it has risen, they may have found no memory. */
  readonly shortages: number;
}

let nextRoutineId = 0;

export class TracedFunction {
  /** It takes the arguments and then the captures, and gives the results and then the last values of `assigned`. */
  readonly body: Body;
  readonly captures: readonly Capture[];
  readonly assigned: readonly Variable[];
  readonly results: Nesting;
  /** What was derived from it and must go with it, by any key. */
  readonly derived = new Map<string, { dispose(): void }>();

  readonly #trace: Trace;
  readonly #device: Device;
  readonly #assumptions: readonly (() => boolean)[];
  #executable?: Executable;

  constructor(f: (inputs: Tensor[]) => unknown, inputs: readonly Tensor[], options: TraceOptions) {
    const trace = (this.#trace = new Trace(options));
    try {
      const [[results, outputs], nodes] = trace.run(() => {
        const parameters = tensorsOf(inputs.map(({ handle }) => trace.parameter(handle, handle.device)));
        const result = checkSynchronous(options.name, f(parameters));
        const nesting = checking(options.name, () => new Nesting(result));
        const handles = [...handlesOf(nesting.leaves.filter(isInput)), ...trace.assigned.values()];
        return [nesting, handles.map((handle) => trace.outputOf(handle))] as const;
      });
      this.results = results;
      this.body = {
        inputs: [...trace.parameters, ...trace.captures.values()],
        nodes: trace.devices.size > 1 ? ancestorsOf(nodes, outputs, hasEffect) : nodes,
        outputs,
        draws: trace.draws,
      };
    } catch (error) {
      trace.release();
      throw error;
    } finally {
      trace.close();
    }
    this.captures = [...trace.captures.keys()];
    this.assigned = [...trace.assigned.keys()];
    // What the function changed by itself, such as a count of its calls, must not have it traced again each time.
    this.#assumptions = [...trace.assumptions.values()].filter((holds) => holds());
    // A float64 that no result needs, such as a quotient of two sizes, must not keep the rest from running as one routine.
    const used = new Set(
      [...this.body.nodes, ...this.body.inputs.map(({ node }) => node)].map(({ placing }) => placing.device),
    );
    for (const device of trace.devices) if (!used.has(device)) trace.devices.delete(device);
    [this.#device = deviceFor([])] = trace.devices;
  }

  /**
   * Whether it must be traced again: a field that it read has changed, or a device, variable or outer trace that it
   * used is gone.
   */
  get isStale(): boolean {
    return (
      !this.#assumptions.every((holds) => holds()) ||
      [this.#device, ...this.#trace.devices].some(({ hasEnded }) => hasEnded) ||
      this.captures.some((capture) =>
        capture instanceof Handle ? capture.traced?.hasEnded : capture.isDisposed,
      )
    );
  }

  get options(): TraceOptions {
    return this.#trace.options;
  }

  /** A custom device must see each primitive, and a routine runs on one device. */
  get canBeRoutine(): boolean {
    if (this.#device.interceptor) return false;
    for (const device of this.#trace.devices) if (!device.is(this.#device)) return false;
    return true;
  }

  run(args: readonly Tensor[]): unknown {
    return this.resultOf(this.tensorsFor(args));
  }

  /** The tensors among its results. Without a `base` for its random ops, it moves the stream on. */
  tensorsFor(args: readonly Tensor[], base = reserveDraws(this.body.draws)): Tensor[] {
    return this.#isReplayable ? this.#replay(args, base) : this.#inline(args, base);
  }

  /** Nests those as the function did. */
  resultOf(tensors: readonly Tensor[]): unknown {
    let next = 0;
    return this.results.with(this.results.leaves.map((leaf) => (isInput(leaf) ? tensors[next++] : leaf)));
  }

  /** Has the worker plan it and compile its kernels. */
  async compile(onProgress?: (progress: { done: number; total: number }) => void): Promise<void> {
    // No run follows to reserve what the new variables have drawn.
    if (this.#trace.hasCreatedVariables) reserveDraws(this.body.draws);
    if (!this.#isReplayable) return;
    const { id, routine } = this.#prepare();
    for (let progress = { done: -1, total: 0 }; progress.done < progress.total;) {
      progress = await this.#device.connection.compile(this.#device, id, routine, progress.done);
      onProgress?.({ ...progress });
      if (this.#executable?.id !== id || this.isStale) return;
    }
  }

  dispose(): void {
    for (const each of this.derived.values()) each.dispose();
    this.derived.clear();
    this.#forget();
    this.#trace.release();
  }

  /** A recorder or another trace must see each primitive. */
  get #isReplayable(): boolean {
    return !tracing.current && context.recorders.length === 0 && this.canBeRoutine;
  }

  #inline(args: readonly Tensor[], base: Stream): Tensor[] {
    for (const holds of this.#assumptions) tracing.current?.assume(holds);
    const outputs = inline(this.body, [...args, ...this.captures.map(tensorOf)], {
      base,
      variablesOf: (node) => assignedBy.get(node),
    });
    // One value may be several of the results, and each can be disposed by itself.
    return tensorsOf(handlesOf(outputs));
  }

  #replay(args: readonly Tensor[], stream: Stream): Tensor[] {
    const { id, routine, constants } = this.#prepare();
    const captured = this.captures.map((capture) => (capture instanceof Handle ? capture : capture.handle));
    const attrs = { id, routines: [routine], stream };
    const inputs = [...handlesOf(args), ...captured, ...constants];
    const outputs = labelled(this.#trace.name, () => enqueue('Call', inputs, attrs, this.#device));
    const values = outputs.splice(outputs.length - this.assigned.length);
    this.assigned.forEach((variable, i) => (variable.handle = values[i]));
    return tensorsOf(outputs);
  }

  #prepare(): Executable {
    const plugin = plugins.get(this.#device.name as DeviceChoice);
    const { shortages } = this.#device.connection;
    const last = this.#executable;
    if (last && last.plugin === plugin && (last.shortages === shortages || last.constants.length === 0))
      return last;
    this.#forget();
    const passes = passesOf(this.#trace.options.passes, plugin?.passes);
    let body = optimize(this.body, passes);
    if (plugin) body = optimize(plugin.optimize(body, passes), passes);
    const { constants, rest } = splitConstants(body, passes.constantFolding);
    let held: Handle[] = [];
    const compute = (): Tensor[] => underSignal(undefined, () => inline(constants, []));
    scoped(() => (held = handlesOf(compute()).map((handle) => handle.retain())));
    const first = this.#trace.parameters.length;
    const places = new Map(this.captures.map((capture, i) => [capture, first + i]));
    const routine = lower(
      rest,
      this.assigned.map((variable) => places.get(variable)!),
      passes.fusion,
    );
    return (this.#executable = { id: nextRoutineId++, routine, constants: held, plugin, shortages });
  }

  #forget(): void {
    if (!this.#executable) return;
    for (const handle of this.#executable.constants) handle.release();
    this.#device.connection.commands.forget(this.#executable.id);
    this.#executable = undefined;
  }
}
