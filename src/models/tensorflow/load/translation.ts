// Turns TensorFlow's nodes into those of a Graph. Most become the `tf.*` op of the same name.

import { checking } from '../../../core/naming-errors.js';
import { Variable } from '../../../core/variable.js';
import { GraphFunction } from '../../../graph/graph.js';
import type { Output } from '../../../graph/node.js';
import { damaged, quoted } from '../../../io/errors.js';
import { withNested, type Body, type Value } from '../../foreign-graph.js';
import { GraphBuilder } from '../../graph-builder.js';
import type { Weights } from '../../weights.js';
import { partialShape } from './attributes.js';
import type { TfNode } from './node.js';
import { ASSIGNMENTS } from './support.js';

/** The first output of this op holds something else here than in TensorFlow, so the shape in the file does not apply. */
const OTHER_SHAPE = 'TensorArrayV3';

export class Translation extends GraphBuilder<TfNode> {
  /** TensorFlow passes a variable around as a handle. This gives the variable's node for each such value. */
  readonly #handles = new Map<Value, Output>();
  /** For each variable's node, the value that was last assigned to it. */
  readonly #assigned = new Map<Output, Output>();
  /** For each assertion, a zero whose computation fails if the assertion is false. */
  readonly #checks: Output[] = [];
  readonly #weights: Weights;
  readonly #hasShapes: boolean;

  constructor(
    weights: Weights,
    { hasShapes = false, isNested = false }: { hasShapes?: boolean; isNested?: boolean },
  ) {
    super(isNested);
    this.#weights = weights;
    this.#hasShapes = hasShapes;
  }

  /** Each result also waits for all assignments. */
  override addBody(body: Body<TfNode>): Output[] {
    const results = super.addBody(body);
    const controlInputs = [...this.#assigned.values()];
    if (controlInputs.length === 0) return results;
    return results.map((result) => this.graph.op('tf.Identity', [result], null, { controlInputs }));
  }

  get hasAssertions(): boolean {
    return this.#checks.length > 0;
  }

  /** A zero whose computation fails if any assertion is false. `earlier` is that of a loop's previous turns. */
  sumOfChecks(earlier?: Output): Output {
    return this.add('tf.AddN', 'assertions', [earlier ?? this.#zero(), ...this.#checks])[0];
  }

  protected override outputFor(value: Value): Output {
    const variable = this.#handles.get(value);
    return variable ? (this.#assigned.get(variable) ?? variable) : super.outputFor(value);
  }

  protected translate(node: TfNode): readonly Output[] {
    const { op, name } = node;
    if (op === 'Const' || node.isVariable) return [this.#addWeightOf(node)];
    if (op === 'NoOp' || node.replacements) return [];
    const inputs = node.inputs.map((value) => this.outputFor(value));
    if (op === 'Assert') return (this.#addCheck(node, inputs[0]), []);
    if (node.bodies.length > 0) return this.#addControlFlow(node, inputs);
    const [variable, assignment] = [this.#handles.get(node.inputs[0]), ASSIGNMENTS.get(op)];
    if (assignment) {
      if (!variable) throw damaged(`node ${quoted(name)} assigns to something that is not a variable`);
      const [value] = this.add(assignment, name, [variable, ...inputs.slice(1)]);
      this.#assigned.set(variable, value);
      return [value];
    }
    const passesHandle = op === 'Forward' || (op === 'Identity' && node.attrs.T === 'resource');
    if (variable && passesHandle) this.#handles.set(node.output(), variable);
    if (op === 'Switch') return [inputs[0], inputs[0]];
    if (passesHandle || op === 'ReadVariableOp' || this.#isNeedlessIdentity(node)) return inputs.slice(0, 1);
    const outputs = this.add(`tf.${op}`, name, inputs, node.attrs);
    const shape = node.definition.attr._output_shapes?.list?.shape[0];
    if (this.#hasShapes && op !== OTHER_SHAPE) outputs[0]?.setShape(partialShape(shape));
    return outputs;
  }

  /** TensorFlow ends every function in Identity nodes. They would hide which values a loop leaves unchanged. */
  #isNeedlessIdentity({ op, name, scope }: TfNode): boolean {
    return op === 'Identity' && (this.isNested || (scope.depth > 0 && /^Identity(_\d+)?$/.test(name)));
  }

  #addWeightOf(node: TfNode): Output {
    const weight = this.#weights.of(node)!;
    const output = this.addWeight(
      node.isVariable && weight instanceof Variable ? weight.name! : node.name,
      weight,
    );
    if (node.isVariable) this.#handles.set(node.output(), output);
    return output;
  }

  #zero(): Output {
    return this.add('fill', 'assertions/zero', [], { dtype: 'int32', shape: [], value: 0 })[0];
  }

  #addCheck({ name, message }: TfNode, condition: Output): void {
    const text = `the model's assertion ${quoted(name)} is false${message && ` (${message})`}`;
    this.#checks.push(this.add('tf.Assert', name, [condition], { message: text })[0]);
  }

  /** If its bodies have assertions, the sum of their checks is one more output, which a loop carries from turn to turn. */
  #addControlFlow(node: TfNode, given: readonly Output[]): readonly Output[] {
    const { op, name, bodies } = node;
    const isLoop = op === 'While';
    const asserts = withNested([node]).some((inner) => inner.op === 'Assert');
    const inputs = asserts && isLoop ? [...given, this.#zero()] : given;
    const functions = bodies.map((body, index) =>
      checking(`function ${quoted(body.name)}`, () => {
        const inner = new Translation(this.#weights, { isNested: true });
        const parameters = (isLoop ? inputs : inputs.slice(1)).map(({ dtype }, i) =>
          inner.addParameter(body.parameters[i] ?? [], `input_${i}`, { dtype, shape: null }),
        );
        const results = inner.addBody(body);
        const isCondition = isLoop && index === 0;
        if (isCondition ? inner.hasAssertions : asserts)
          results.push(inner.sumOfChecks(isLoop && !isCondition ? parameters.at(-1) : undefined));
        return new GraphFunction(body.name.replaceAll(':', '_') || op, inner.graph, parameters, results);
      }),
    );
    const attrs = isLoop ? { condition: functions[0], body: functions[1] } : { branches: functions };
    const outputs = this.add(`tf.${op}`, name, inputs, attrs);
    if (!asserts) return outputs;
    this.#checks.push(outputs[outputs.length - 1]);
    return outputs.slice(0, -1);
  }
}
