// Turns a program into a plan. It sees the whole program first, so it knows each value's last use.

import type { Reader } from '../devices/device.js';
import { denseOperand, type Operand, type Storage } from '../devices/kernel.js';
import {
  denseLayout,
  isDense,
  permuteLayout,
  regionLayout,
  viewLayout,
  type StridedLayout,
} from '../devices/layout.js';
import { isElementwise } from '../protocol/primitives/elementwise.js';
import { inferSpecs, PRIMITIVES } from '../protocol/primitives/index.js';
import type { KernelOp } from '../protocol/primitives/kernels.js';
import { isReduction, type ReductionOp } from '../protocol/primitives/reductions.js';
import { runsRoutines, type Routine, type RoutineOp } from '../protocol/primitives/routines.js';
import { isView, type ViewOp } from '../protocol/primitives/views.js';
import type { Commands, Node, NodeOf } from '../protocol/program.js';
import { indicesUpTo, sizeOf } from '../protocol/shape.js';
import type { Aborts } from './aborts.js';
import { planAssignment } from './assignment.js';
import { planConcat, planSliceUpdate, regionsAlong } from './blocks.js';
import type { Reports } from './faults.js';
import { HandleTable } from './handle-table.js';
import { assignBlocksInPlace } from './in-place.js';
import type { Plan } from './plan.js';
import { reusingMemory } from './reuse.js';
import { Scheduler } from './scheduler.js';
import { Value } from './value.js';

/** What is wanted at the end of a program, besides its effects. */
export interface Goal<T = unknown> {
  readonly fetch?: number;
  /** By default the value is fetched as bytes. */
  readonly reader?: Reader<T>;
  /** Which updates that were left out the fetch reports. The default is optimizers' steps. */
  readonly reports?: Reports;
  /** Computes every live value that nothing has consumed. */
  readonly sync?: boolean;
}

export class Planner {
  readonly #table = new HandleTable();
  readonly #scheduler: Scheduler;
  #cancellable: Value[] = [];

  constructor(maxStorages: number, fuses = true) {
    this.#scheduler = new Scheduler(this.#table, maxStorages, fuses);
  }

  holds(id: number): boolean {
    return this.#table.find(id) !== undefined;
  }

  get valueCount(): number {
    return this.#table.size;
  }

  operandOf(id: number): Operand | undefined {
    return this.#table.find(id)?.stored;
  }

  /** Gives a constant that found no memory a new storage, which the next plan fills. */
  refill(id: number, constant: number | bigint): void {
    const value = this.#table.get(id);
    this.#table.defer(value, { kind: 'constant', value: constant });
    this.#scheduler.store(value);
  }

  plan(program: Commands, { fetch, sync }: Goal, aborted: Aborts['fired']): Plan {
    this.#planNodes(program, fetch === undefined ? [] : [fetch]);
    const fetched = fetch === undefined ? undefined : this.#table.get(fetch);
    if (fetched) this.#scheduler.store(fetched);
    this.#scheduler.finishHead();
    for (const value of this.#table.takeWastefulPending())
      if (this.#table.isWasteful(value)) this.#scheduler.store(value);
    if (sync) {
      for (const value of this.#table.pending())
        if (value.recipe && !value.inlined) this.#scheduler.store(value);
    }
    for (const value of this.#table.takeWastefulViews()) this.#scheduler.compute(value);
    const operand = fetched && this.#scheduler.storeDense(fetched);
    for (const id of program.collected) this.#table.release(id, 'collected');
    // The user takes a value that is still deferred for finished, so a later abort, such as a timeout, must not cancel
    // it.
    for (const value of this.#cancellable.splice(0)) if (!aborted.has(value.signal)) value.signal = undefined;
    const { steps } = this.#scheduler;
    this.#scheduler.steps = [];
    return { steps, freed: this.#table.takeFreed(), fetch: operand };
  }

  /**
   * Plans a routine, on a new planner. Each output fills a whole storage, which it may share with an input or another
   * output.
   */
  planRoutine(routine: Routine): { plan: Plan; inputs: Storage[]; outputs: Storage[] } {
    const inputs = routine.inputs.map((spec, id) => {
      this.#table.add(id, new Value(spec, 'an input', -1));
      return this.#scheduler.settleNew(this.#table.get(id)).storage;
    });
    const consumed = new Set(routine.consumed);
    const isOwn = (id: number): boolean => id >= inputs.length || consumed.has(id);
    const wanted = new Set(routine.outputs);
    const released = indicesUpTo(routine.valueCount).filter((id) => isOwn(id) && !wanted.has(id));
    this.#planNodes({ nodes: routine.nodes, released, collected: [] }, routine.outputs);

    this.#scheduler.finishHead();
    this.#scheduler.storeTogether([...wanted].map((id) => this.#table.get(id)));
    const outputs = routine.outputs.map((id) => {
      const value = this.#table.get(id);
      const result = new Value(value, value.label, this.#scheduler.now);
      if (value.size === 0) return this.#scheduler.settleNew(result).storage;
      const whole = this.#scheduler.storeWhole(value);
      this.#table.settle(result, whole);
      return whole.storage;
    });
    for (const id of wanted) if (isOwn(id)) this.#table.release(id, 'released');
    return {
      plan: reusingMemory({ steps: this.#scheduler.steps, freed: this.#table.takeFreed() }),
      inputs,
      outputs,
    };
  }

  #planNodes(commands: Commands, wanted: readonly number[]): void {
    const { nodes, released, assigning } = assignBlocksInPlace(commands, wanted);
    const start = (this.#scheduler.programStart = this.#scheduler.now);
    const lastUses = new Map<number, number>();
    nodes.forEach(({ inputs }, index) => inputs.forEach((id) => lastUses.set(id, start + index)));
    for (const id of wanted) lastUses.set(id, start + nodes.length);
    for (const [id, time] of lastUses) {
      const value = this.#table.find(id);
      if (value) value.lastUse = time;
    }

    const unreleased = new Set(released);
    const releaseIfDone = (id: number): void => {
      if (!unreleased.has(id) || (this.#table.find(id)?.lastUse ?? Infinity) >= this.#scheduler.now) return;
      unreleased.delete(id);
      this.#table.release(id, 'released');
    };
    released.forEach(releaseIfDone);

    nodes.forEach((node, index) => {
      const inputs = node.inputs.map((id) => this.#table.get(id));
      const outputs = inferSpecs(node.op, inputs, node.attrs).map((spec, i) => {
        const value = new Value(spec, node.label, start + index);
        value.lastUse = lastUses.get(node.output + i) ?? -1;
        if (node.signal && node.op !== 'Variable') {
          value.signal = node.signal;
          this.#cancellable.push(value);
        }
        this.#table.add(node.output + i, value);
        return value;
      });
      this.#planNode(node, inputs, outputs, assigning.has(node));
      this.#scheduler.now = start + index + 1;
      node.inputs.forEach(releaseIfDone);
      outputs.forEach((_, i) => releaseIfDone(node.output + i));
    });
    this.#scheduler.now++;
    for (const id of unreleased) releaseIfDone(id);
  }

  #planNode(node: Node, inputs: Value[], outputs: Value[], isAssignment: boolean): void {
    const [output] = outputs;
    if (runsRoutines(node.op)) return this.#planRun(node as Node<RoutineOp>, inputs, outputs);
    if (node.op === 'Print') return this.#planPrint(node, inputs[0]);
    if (outputs.every(({ size }) => size === 0))
      return outputs.forEach((value) => this.#scheduler.settleNew(value));
    if (isElementwise(node.op)) return this.#scheduler.defer(output, { kind: 'apply', op: node.op }, inputs);
    if (isView(node.op))
      return this.#planView(viewLayout(node as Node<ViewOp>, inputs[0].shape), inputs[0], output);
    switch (node.op) {
      case 'Upload': {
        const { storage } = this.#scheduler.settleNew(output);
        return void this.#scheduler.steps.push({ ...node.attrs, kind: 'upload', label: node.label, storage });
      }
      case 'Fill':
        return this.#table.defer(output, { kind: 'constant', value: node.attrs.value });
      case 'Iota':
        return this.#table.defer(output, { kind: 'iota' });
      case 'Split':
        return this.#planSplit(node, inputs[0], outputs);
      case 'Bitcast':
        return this.#table.settle(output, {
          ...denseOperand(output),
          storage: this.#scheduler.storeDense(inputs[0]).storage,
        });
      case 'FromBlocks':
        return this.#table.settle(output, {
          ...denseOperand(output),
          storage: this.#scheduler.storeWhole(inputs[0]).storage,
        });
      case 'Dequantize':
        if (inputs[0].quantization) break;
        return this.#planView(denseLayout(output.shape), inputs[0], output);
      case 'Variable':
        return this.#planVariable(inputs[0], output);
      case 'Assign':
      case 'OptimizerStep':
        return planAssignment(this.#scheduler, node.label, inputs, outputs, node.attrs);
    }
    this.#scheduler.finishHead();
    if (node.op === 'Concat') return planConcat(this.#scheduler, node, inputs, output);
    if (node.op === 'SliceUpdate')
      return planSliceUpdate(this.#scheduler, node, inputs, output, isAssignment);
    if (node.op !== 'Custom' && inputs.some(({ size }) => size === 0)) {
      const value = PRIMITIVES[node.op].valueIfEmpty?.(output.dtype) ?? 0;
      return outputs.forEach((each) => this.#table.defer(each, { kind: 'constant', value }));
    }
    if (isReduction(node.op)) return this.#planReduction(node as NodeOf<ReductionOp>, inputs[0], output);
    this.#planKernel(node as NodeOf<KernelOp>, inputs, outputs);
  }

  #planRun(node: Node<RoutineOp>, inputs: Value[], outputs: Value[]): void {
    this.#scheduler.finishHead();
    const reads = inputs.map((value) => this.#scheduler.storeWhole(value).storage);
    this.#scheduler.steps.push({
      kind: 'run',
      node,
      reads,
      writes: outputs.map((value) => this.#scheduler.settleNew(value).storage),
    });
  }

  #planSplit({ attrs: { axis } }: NodeOf<'Split'>, whole: Value, parts: Value[]): void {
    regionsAlong(axis, parts).forEach((region, i) => {
      if (parts[i].size === 0) this.#scheduler.settleNew(parts[i]);
      else this.#planView(regionLayout(whole.shape, parts[i].shape, region), whole, parts[i]);
    });
  }

  #planView(layout: StridedLayout, source: Value, output: Value): void {
    if (source.recipe?.kind === 'constant') this.#table.defer(output, source.recipe);
    else if (!this.#scheduler.settleAsView(output, source, layout)) {
      this.#scheduler.defer(output, { kind: 'view', layout }, [source]);
    }
  }

  #planVariable(initial: Value, output: Value): void {
    if (initial.recipe?.kind !== 'constant')
      return this.#table.settle(output, this.#scheduler.storeWhole(initial));
    // The constant stays unstored, so the variable has its memory to itself.
    this.#table.defer(output, initial.recipe);
    this.#scheduler.store(output);
  }

  #planPrint({ attrs: { verbose } }: NodeOf<'Print'>, x: Value): void {
    this.#scheduler.finishHead();
    this.#scheduler.steps.push({ kind: 'print', value: this.#scheduler.storeDense(x), verbose });
  }

  #planReduction({ op, attrs: { axes }, label }: NodeOf<ReductionOp>, x: Value, output: Value): void {
    const last = axes.at(-1) ?? x.shape.length;
    const kept = indicesUpTo(x.shape.length).filter((axis) => !axes.includes(axis));
    const groups = [kept.filter((axis) => axis < last), axes, kept.filter((axis) => axis > last)];
    const [outer, length, inner] = groups.map((group) => sizeOf(group.map((axis) => x.shape[axis])));
    const layout = permuteLayout(denseLayout(x.shape), groups.flat());
    const expression = this.#scheduler.consume(x, layout);
    const { storage } = this.#scheduler.settleNew(output);
    const kernel = { kind: 'reduce', op, expression, outer, length, inner, output: storage } as const;
    this.#scheduler.launch(label, kernel, expression, { writes: [storage] });
  }

  #planKernel(node: NodeOf<KernelOp>, inputs: Value[], outputs: Value[]): void {
    const { op, attrs, label } = node;
    const { takesStrides, takesEpilogue, narrowOperands = 0 } = PRIMITIVES[op];
    const operands = inputs.map((x, i) => {
      const narrow = i < narrowOperands && this.#scheduler.storeNarrow(x);
      if (narrow && (takesStrides || isDense(narrow))) return narrow;
      if (narrow && x.isWidening) return this.#scheduler.storeDense(x.inputs[0]);
      return takesStrides ? this.#scheduler.store(x) : this.#scheduler.storeDense(x);
    });
    if (takesEpilogue) return this.#scheduler.deferHead(outputs[0], node, inputs, operands);
    const results = outputs.map((value) => this.#scheduler.settleNew(value));
    this.#scheduler.launch(
      label,
      { kind: 'primitive', op, attrs, inputs: operands, outputs: results },
      undefined,
      {
        reads: operands.map(({ storage }) => storage).filter(({ bytes }) => bytes > 0),
        writes: results.map(({ storage }) => storage),
      },
    );
  }
}
