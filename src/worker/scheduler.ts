// Decides when pending values are computed, and in which kernel.

import { denseOperand, type Expression, type Kernel, type Operand } from '../devices/kernel.js';
import { compose, denseLayout, isDense, type StridedLayout } from '../devices/layout.js';
import { isHalf } from '../protocol/dtype.js';
import type { KernelOp } from '../protocol/primitives/kernels.js';
import type { NodeOf } from '../protocol/program.js';
import { bytesOf, sameShape } from '../protocol/shape.js';
import { Fusion, sourcesOf, type FusionOptions } from './fusion.js';
import type { HandleTable } from './handle-table.js';
import type { Launch, Step } from './plan.js';
import { ancestry, type Recipe, type Value } from './value.js';

const MAX_PENDING_NODES = 32;

/**
 * The bindings that a head takes: its two operands, and its own output in case that is needed besides the epilogue's.
 */
const HEAD_STORAGES = 3;

export class Scheduler {
  steps: Step[] = [];
  /** Time counts nodes. `now` is the next node to plan, and `programStart` the first of the current program. */
  now = 0;
  programStart = 0;

  /** At most one kernel is deferred at a time, as the head. The arithmetic after it may become its epilogue. */
  #waiting?: { readonly head: Value; tail: Value };
  readonly #fuses: boolean;

  constructor(
    readonly table: HandleTable,
    readonly maxStorages: number,
    fuses: boolean,
  ) {
    this.#fuses = fuses;
  }

  /** Leaves a value pending, after storing as many of its inputs as keeps its graph small. */
  defer(value: Value, recipe: Recipe, inputs: readonly Value[]): void {
    // Counting exactly at each op would make a chain cost the square of its length.
    let [nodes, sources] = [0, 0];
    for (const { recipe, mostNodes, mostSources } of inputs) {
      nodes += recipe ? mostNodes : 0;
      sources += recipe ? mostSources : 1;
    }
    for (let isExact = false; nodes >= MAX_PENDING_NODES || sources >= this.maxStorages; isExact = true) {
      if (isExact) this.store(largestPending(inputs)!);
      const { pending, stored } = ancestry(inputs);
      [nodes, sources] = [pending.size, stored.size];
    }
    value.mostNodes = nodes + 1;
    value.mostSources = Math.max(sources, 1);
    this.table.defer(value, recipe, inputs);
    if (!this.#fuses) return void this.store(value);
    const waiting = this.#waiting;
    const keepsOrder = recipe.kind === 'apply' || (recipe.kind === 'view' && isDense(recipe.layout));
    if (waiting && keepsOrder && value.size === waiting.head.size && inputs.includes(waiting.tail)) {
      waiting.tail = value;
    }
  }

  /** Holds a kernel back until it is known what arithmetic follows it. */
  deferHead(
    head: Value,
    node: NodeOf<KernelOp>,
    inputs: readonly Value[],
    operands: readonly Operand[],
  ): void {
    this.table.defer(head, { kind: 'head', node, operands }, inputs);
    this.#waiting = { head, tail: head };
    if (!this.#fuses) this.finishHead();
  }

  finishHead(): void {
    if (!this.#waiting) return;
    const { head, tail } = this.#waiting;
    this.#waiting = undefined;
    if (head.recipe && tail.recipe) this.store(tail);
    if (head.recipe) this.store(head);
  }

  /** Gives a value a new, dense storage, which the caller has a step write. */
  settleNew(value: Value): Operand {
    const operand = denseOperand(value);
    this.table.settle(value, operand);
    return operand;
  }

  /** Makes sure that a value is in memory, with whatever strides. */
  store(value: Value): Operand {
    if (value.recipe?.kind === 'view' && value.inputs[0].size <= value.size) {
      const { layout } = value.recipe;
      this.store(value.inputs[0]);
      this.settleAsView(value, value.inputs[0], layout);
    }
    return value.stored ?? this.compute(value);
  }

  storeDense(value: Value): Operand {
    const operand = this.store(value);
    return isDense(operand) ? operand : this.compute(value);
  }

  /** For a float32 that is a widening cast, or a view of one, gives the narrow values, so that it need not be stored. */
  storeNarrow(value: Value): Operand | undefined {
    const { recipe, inputs } = value;
    let operand: Operand | undefined;
    if (value.isWidening && value.dtype === 'float32') operand = this.store(inputs[0]);
    else if (recipe?.kind === 'view') {
      const whole = this.storeNarrow(inputs[0]);
      const layout = whole && compose(recipe.layout, whole);
      operand = layout && { ...whole, ...layout };
    }
    value.inlined ||= operand !== undefined;
    return operand;
  }

  /** Stores a value so that it fills its storage, as an update in place needs. */
  storeWhole(value: Value): Operand {
    const operand = this.storeDense(value);
    return operand.storage.bytes === bytesOf(value) ? operand : this.compute(value);
  }

  /** Stores pending arithmetic, with one kernel for neighbours of one shape that are computed from the same values. */
  storeTogether(values: readonly Value[]): void {
    let group: Value[] = [];
    let sources = new Set<Value>();
    for (const value of values) {
      if (value.recipe?.kind !== 'apply') continue;
      const { stored } = ancestry([value]);
      const joined = new Set([...sources, ...stored]);
      const sharesSource = joined.size < sources.size + stored.size;
      const fits = joined.size + group.length < this.maxStorages;
      if (group.length > 0 && sharesSource && fits && sameShape(group[0].shape, value.shape)) {
        [group, sources] = [[...group, value], joined];
      } else {
        this.#computeAll(group);
        [group, sources] = [[value], ancestry([value]).stored];
      }
    }
    this.#computeAll(group);
  }

  #computeAll(values: readonly Value[]): void {
    const roots = values.filter((value) => value.recipe);
    const fused = roots.length > 1 && this.fuse(roots, denseLayout(roots[0].shape), roots.length);
    if (
      !fused ||
      fused.fusion.sources + roots.length > this.maxStorages ||
      roots.some((root) => root.stored)
    ) {
      return roots.forEach((root) => this.store(root));
    }
    for (const root of roots) fused.fusion.members.delete(root);
    const expression = this.#commit(fused.fusion, roots.length, roots);
    roots.forEach((root, i) =>
      expression.stores.push({ term: fused.results[i], storage: this.settleNew(root).storage }),
    );
    this.launch(roots[0].label, { kind: 'map', expression }, expression);
  }

  /** Settles `value` on the storage of `source`, if that is stored and strides can express the view. */
  settleAsView(value: Value, { stored }: Value, view: StridedLayout): boolean {
    const layout = stored && compose(view, stored);
    if (layout) this.table.settle(value, { ...stored, ...layout });
    return layout !== undefined;
  }

  /** Writes a value to a new, dense storage. */
  compute(value: Value): Operand {
    const { fusion, results } = this.fuse([value], denseLayout(value.shape), 1, { takesHead: true });
    const output = denseOperand(value);
    const { head } = fusion;
    const recipe = head?.value.recipe as Recipe & { kind: 'head' };
    fusion.members.delete(value);
    const expression = this.#commit(fusion, head ? 1 + HEAD_STORAGES : 1, [value]);
    expression.stores.push({ term: results[0], storage: output.storage });
    this.table.settle(value, output);
    if (!head) {
      this.launch(value.label, { kind: 'map', expression }, expression);
      return output;
    }
    if (head.value.recipe) {
      expression.stores.push({ term: head.term, storage: this.settleNew(head.value).storage });
    }
    const { node, operands } = recipe;
    const { op, attrs, label } = node;
    const kernel: Kernel = {
      kind: 'primitive',
      op,
      attrs,
      inputs: operands,
      outputs: [],
      epilogue: expression,
    };
    this.launch(label, kernel, expression, { reads: operands.map(({ storage }) => storage) });
    return output;
  }

  /**
   * The expression of a value, for a kernel that consumes it in the order of `layout` beside `reserved` storages. If it
   * `mayStore`, it also stores the intermediate values that are needed again.
   */
  consume(value: Value, layout: StridedLayout, reserved = 1, mayStore = true): Expression {
    // This use needs no stored copy.
    if (value.lastUse === this.now) value.lastUse--;
    if (value.inlined && value.recipe?.kind === 'apply' && !value.isWidening) this.store(value);
    const { fusion, results } = this.fuse([value], layout, reserved);
    return { ...this.#commit(fusion, mayStore ? reserved : Infinity), result: results[0] };
  }

  /**
   * Fuses `roots` into one expression that leaves room for `reserved` more storages, after storing what stands
   * in the way. It has too many sources only if there are several roots and all their inputs are stored.
   */
  fuse(
    roots: readonly Value[],
    layout: StridedLayout,
    reserved: number,
    options: FusionOptions = {},
  ): { fusion: Fusion; results: number[] } {
    for (;;) {
      const fusion = new Fusion(layout.shape, options);
      const results = roots.map((root) => fusion.add(root, layout));
      const room = this.maxStorages - reserved - fusion.sources;
      let obstacle = fusion.blocker;
      if (fusion.overflows || room < 0) obstacle ??= largestPending(roots.flatMap((root) => root.inputs));
      if (room < HEAD_STORAGES) obstacle ??= fusion.head?.value;
      if (!obstacle) return { fusion, results };
      if (obstacle.stored) this.compute(obstacle);
      else this.store(obstacle);
    }
  }

  launch(label: string, kernel: Kernel, expression?: Expression, rest: Partial<Launch> = {}): void {
    const { reads: operands = [], writes: outputs = [], bases, assignment } = rest;
    const { terms = [], stores = [] } = expression ?? {};
    const reads = operands.slice();
    for (const term of terms) if (term.kind === 'load') reads.push(term.storage);
    const writes = outputs.concat(stores.map(({ storage }) => storage));
    const sources =
      writes.length > 1
        ? new Map(stores.map(({ term, storage }) => [storage, sourcesOf(terms, term, operands)]))
        : undefined;
    this.steps.push({ kind: 'launch', label, kernel, reads, writes, sources, bases, assignment });
  }

  /** Marks a fusion's members as computed, and has it also store those that this program needs again. */
  #commit(fusion: Fusion, reserved: number, roots: readonly Value[] = []): Expression {
    const isNeededAgain = (value: Value): boolean =>
      value.lastUse >= this.now ||
      [...value.users].some(
        (user) =>
          !roots.includes(user) &&
          !fusion.members.has(user) &&
          user.createdAt >= this.programStart &&
          !user.inlined,
      );
    const kept: [Value, number][] = [];
    fusion.members.forEach((term, value) => {
      const hasRoom = kept.length < this.maxStorages - reserved - fusion.sources;
      if (hasRoom && term !== undefined && isNeededAgain(value)) kept.push([value, term]);
    });
    for (const value of fusion.members.keys()) value.inlined = true;
    const stores = kept.map(([value, term]) => ({ term, storage: this.settleNew(value).storage }));
    const { shape, terms } = fusion;
    // Halves that are only moved need no converting, and so keep every bit.
    const isMove = terms.length === 1 && terms[0].kind === 'load' && isHalf(terms[0].dtype);
    return { shape, terms: isMove ? [{ ...terms[0], dtype: 'uint16' }] : terms, stores };
  }
}

function largestPending(values: readonly Value[]): Value | undefined {
  let largest: Value | undefined;
  let most = 0;
  for (const value of values) {
    const count = value.recipe?.kind === 'iota' ? 0.5 : ancestry([value]).pending.size;
    if (count > most) [largest, most] = [value, count];
  }
  return largest;
}
