// Traces a function for one example, and replays its primitives with a batch axis, each by its rule. The replay is ordinary
// ops, so tapes and an enclosing trace need not know of it.

import { applyRules } from '../../autodiff/backward.js';
import { withRules } from '../../autodiff/custom-grad.js';
import { dispatch, tensorsOf, unpacked } from '../../core/dispatch.js';
import { draws } from '../../core/draws.js';
import type { Rules as Differentiation } from '../../core/rules.js';
import { Tensor } from '../../core/tensor.js';
import { tracing } from '../../core/tracing.js';
import { isElementwise, type ElementwiseOp } from '../../protocol/primitives/elementwise.js';
import { assigns, type Attrs, type Op } from '../../protocol/primitives/index.js';
import { sizeOf } from '../../protocol/shape.js';
import { GradwireError } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import { ancestorsOf, type Body, type GraphNode } from '../graph.js';
import { inline, inPlaceOf, ruleForRun, type CustomGradientAttrs } from '../inline.js';
import { passesOf } from '../optimizers.js';
import { hasEffect } from '../passes.js';
import { assignedBy, tensorOf, Trace } from '../trace.js';
import { batchedIn, controlFlowRules, drawsApart } from './control-flow.js';
import { kernelRules } from './kernels.js';
import { layoutRules } from './layout.js';
import { allBatched, Operand, type Batch, type Rule, type Rules } from './operands.js';

/** These have no inputs that could be batched, or are never part of a trace. */
type Unbatched = 'Upload' | 'Fill' | 'Iota' | 'Variable' | 'Call' | 'Assign' | 'OptimizerStep';

let rules: Rules<Exclude<Op, ElementwiseOp | Unbatched>> | undefined;

const elementwise: Rule<Op> = (inputs, { op, attrs, shapes: [{ length }] }) =>
  dispatch(
    op,
    inputs.map((x) => x.alignedTo(length)),
    attrs,
  );

/** A custom gradient is a function for one example too, and is mapped when it is needed. */
function customGradient(node: GraphNode, operands: readonly Operand[], batch: Batch): Tensor[] {
  const { rules: given, inputs: count } = node.attrs as CustomGradientAttrs;
  const [values, rest] = [operands.slice(0, node.outputs.length), operands.slice(node.outputs.length)];
  const own = given && ruleForRun(given, node.inputs.slice(values.length), { call: 0 });
  const gradient: Differentiation['gradient'] = (_, inputs, forward) => {
    const known = [...inputs, ...forward.saved].map((x, i) => (rest[i].isBatched ? undefined : x));
    const outputs = own!.saves === 'both' ? forward.outputs : [];
    const batched = [
      ...[...inputs, ...forward.saved].filter((_, i) => !known[i]),
      ...outputs,
      ...forward.dys.filter((dy) => dy !== null),
    ];
    let gradients: (Tensor | null)[] = [];
    const ofExample = (parameters: Tensor[]): Tensor[] => {
      const next = (): Tensor => parameters.shift()!;
      const saved = known.map((x) => x ?? next());
      const ys = node.outputs.map((spec) => (outputs.length > 0 ? next() : new Tensor(spec)));
      const example = {
        ...forward,
        y: ys[0],
        outputs: ys,
        dys: forward.dys.map((dy) => dy && next()),
        saved: saved.splice(count),
      };
      return (gradients = applyRules(node.placing.label, own, saved, example)).filter(
        (each) => each !== null,
      );
    };
    // What the rule draws again must be what the examples drew, wherever an enclosing trace has put that by now.
    const { base = { call: 0 } } = draws;
    const drewApart = (stream: Stream): boolean =>
      batch.owns(stream.key === base.key ? { call: stream.call - base.call } : stream);
    const results = new Mapped(node.placing.label, ofExample, batched, drewApart).once(batched);
    return gradients.map((each) => each && results.shift()!.batched);
  };
  const tensors = rest.map(({ value }) => value);
  return withRules(
    node.placing.label,
    tensors.slice(0, count),
    allBatched(values),
    own && { saves: own.saves, gradient },
    tensors.slice(count),
  );
}

function replay(
  body: Body,
  inputs: readonly Tensor[],
  batch: Batch,
  variablesOf?: typeof assignedBy.get,
): Tensor[] {
  rules ??= { ...layoutRules, ...kernelRules, ...controlFlowRules(replay) };
  const replace = (node: GraphNode, tensors: readonly Tensor[]): readonly Tensor[] | undefined => {
    const operands = tensors.map((x, i) => new Operand(x, node.inputs[i].shape, batch.size));
    if (!operands.some(({ isBatched }) => isBatched) && !drawsApart(node, batch)) return undefined;
    if (node.op === 'CustomGradient') return customGradient(node, operands, batch);
    if (assigns(node.op))
      throw new GradwireError(
        'FAILED_PRECONDITION',
        'a variable cannot take a value that differs among the examples. Return the value',
      );
    const rule = isElementwise(node.op) ? elementwise : (rules![node.op as keyof typeof rules] as Rule<Op>);
    const use = {
      op: node.op as Op,
      attrs: node.attrs as Attrs<Op>,
      batch,
      shapes: node.outputs.map(({ shape }) => shape),
    };
    return [inPlaceOf(node, () => rule(operands, use))].flat();
  };
  return inline(body, inputs, { base: { call: 0 }, replace, variablesOf });
}

export class Mapped {
  readonly #trace: Trace;
  readonly #body: Body;
  readonly #owns: Batch['owns'];

  /**
   * `f` gets one example of each of `inputs`. The numbers that it draws are each example's own, unless `owns` is `false`. A
   * function there names more draws that are.
   */
  constructor(
    name: string,
    f: (examples: Tensor[]) => readonly Tensor[],
    inputs: readonly Tensor[],
    owns?: Batch['owns'] | false,
  ) {
    const { passes = passesOf() } = tracing.current instanceof Trace ? tracing.current.options : {};
    const trace = (this.#trace = new Trace({ name, mayCreateVariables: true, passes, stream: draws.stream }));
    const { key, call: start } = trace.stream;
    const handles = inputs.map(({ handle }) => handle);
    try {
      const [outputs, nodes] = trace.run(() => {
        const parameters = handles.map(({ dtype, shape, device }) =>
          trace.parameter({ dtype, shape: shape.slice(1) }, device),
        );
        return f(tensorsOf(parameters)).map(({ handle }) => trace.outputOf(handle));
      });
      const needed = ancestorsOf(nodes, outputs, (node) => hasEffect(node) || assigns(node.op));
      this.#body = {
        inputs: [...trace.parameters, ...trace.captures.values()],
        nodes: needed,
        outputs,
        draws: 0,
      };
    } catch (error) {
      trace.release();
      throw error;
    } finally {
      trace.close();
    }
    for (const [subject, holds] of trace.assumptions) tracing.current?.assume(holds, subject);
    const end = trace.draws;
    this.#owns = (stream) =>
      owns !== false &&
      ((stream.key === key && stream.call > start && stream.call <= end) || owns?.(stream) === true);
  }

  /** How many elements are computed for each example. */
  get cost(): number {
    const flags = this.#trace.parameters.map(() => true);
    return [...batchedIn(this.#body, flags, { size: 1, owns: this.#owns })].reduce(
      (total, { shape }) => total + sizeOf(shape),
      0,
    );
  }

  run(inputs: readonly Tensor[]): Operand[] {
    const batch = { size: inputs[0].shape[0], owns: this.#owns };
    const operands = [...inputs.map(unpacked), ...[...this.#trace.captures.keys()].map(tensorOf)];
    const results = replay(this.#body, operands, batch, (node) => assignedBy.get(node));
    return results.map((y, i) => new Operand(y, this.#body.outputs[i].shape, batch.size));
  }

  once(inputs: readonly Tensor[]): Operand[] {
    try {
      return this.run(inputs);
    } finally {
      this.dispose();
    }
  }

  dispose(): void {
    this.#trace.release();
  }
}
