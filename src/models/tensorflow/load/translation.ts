// Turns scheduled operations into the nodes of a Graph.

import { checking } from '../../../core/naming-errors.js';
import { upload } from '../../../core/operands.js';
import { tidy } from '../../../core/tidy.js';
import { Variable } from '../../../core/variable.js';
import { frozenCopy, type Attributes } from '../../../graph/attributes.js';
import { GraphFunction } from '../../../graph/function.js';
import { Graph } from '../../../graph/graph.js';
import type { Node, Output } from '../../../graph/node.js';
import { Constant } from '../../../graph/ops/constant.js';
import { damaged, quoted } from '../../../io/errors.js';
import { sizeOf } from '../../../protocol/shape.js';
import { attributesOf, partialShape } from './attributes.js';
import { isVariable, type Operation, type Value } from './operation.js';
import { allSteps, type Schedule, type Step } from './schedule.js';
import { ASSIGNMENTS } from './support.js';
import type { Weights } from './weights.js';

/** A constant of floats that is larger lies on the device, once for all traces. */
const LARGEST_ON_PAGE = 1024;

/** Their first outputs stand for something else than in TensorFlow, and have other shapes. */
const STAND_INS = /^(StatelessRandomGetKeyCounter|TensorArrayV3)$/;

export class Translation {
  readonly graph = new Graph();
  readonly #values = new Map<Value, Output>();
  /** The values that name a variable, with its node. */
  readonly #handles = new Map<Value, Output>();
  /** What each variable was last assigned. */
  readonly #latest = new Map<Output, Output>();
  /** For each assertion, a zero whose computation fails if the assertion does. */
  readonly #verdicts: Output[] = [];
  readonly #weights: Weights;
  readonly #hasShapes: boolean;
  readonly #isBody: boolean;

  constructor(weights: Weights, hasShapes: boolean, isBody = false) {
    this.#weights = weights;
    this.#hasShapes = hasShapes;
    this.#isBody = isBody;
  }

  parameter(
    values: readonly Value[],
    name: string,
    { dtype, shape }: Pick<Output, 'dtype' | 'shape'>,
  ): Output {
    const output = this.graph.placeholder(dtype, shape, { name: this.graph.uniqueName(name) });
    for (const value of values) this.#values.set(value, output);
    return output;
  }

  /** Gives the results, each of which waits for the assignments. */
  run({ steps, results }: Schedule): Output[] {
    for (const step of steps) {
      const { operation } = step;
      const outputs = this.#translate(step);
      outputs.forEach(
        (output, i) => this.#values.has(operation.output(i)) || this.#values.set(operation.output(i), output),
      );
    }
    const controlInputs = [...this.#latest.values()];
    return results.map((result) =>
      controlInputs.length > 0
        ? this.graph.op('tf.Identity', [this.#read(result)], null, { controlInputs })
        : this.#read(result),
    );
  }

  get hasAssertions(): boolean {
    return this.#verdicts.length > 0;
  }

  /** A zero that fails if any assertion so far does. `earlier` is that of the turns of a loop before this one. */
  verdict(earlier?: Output): Output {
    const terms = [earlier ?? this.#scalar(0), ...this.#verdicts];
    return this.#add('tf.AddN', 'assertions', terms, {}).outputs[0];
  }

  #scalar(value: number): Output {
    return this.#add('fill', 'assertions/constant', [], { dtype: 'float32', shape: [], value }).outputs[0];
  }

  /** The engine's checks look at numbers, so a false condition becomes NaN. */
  #assert({ name, message }: Operation, condition: Output): void {
    const op = (kind: string, inputs: readonly Output[], attrs: Attributes = {}): Output =>
      this.#add(`tf.${kind}`, `${name}/${kind}`, inputs, attrs).outputs[0];
    const marked = op('SelectV2', [condition, this.#scalar(0), this.#scalar(NaN)]);
    const text = `the model's assertion ${quoted(name)} is false${message && ` (${message})`}. Its check`;
    this.#verdicts.push(op('CheckNumerics', [marked], { message: text }));
  }

  #read(value: Value): Output {
    const variable = this.#handles.get(value);
    const output = variable ? (this.#latest.get(variable) ?? variable) : this.#values.get(value);
    if (output) return output;
    throw damaged(`node ${quoted(value.operation.name)} has no output ${value.index}`);
  }

  #add(op: string, name: string, inputs: readonly Output[], attrs: Attributes): Node {
    const { graph } = this;
    return graph.add({
      name: graph.uniqueName(name),
      op,
      inputs,
      attrs: frozenCopy(attrs),
      controlInputs: [],
    });
  }

  #translate({ operation, inputs: values, bodies }: Step): readonly Output[] {
    const { op, name } = operation;
    if (op === 'Const' || isVariable(operation)) return [this.#source(operation)];
    if (op === 'NoOp' || operation.replacements) return [];
    const inputs = values.map((value) => this.#read(value));
    if (op === 'Assert') return (this.#assert(operation, inputs[0]), []);
    if (bodies.length > 0) return this.#controlFlow(operation, bodies, inputs);
    const [variable, assignment] = [this.#handles.get(values[0]), ASSIGNMENTS.get(op)];
    if (assignment) {
      if (!variable) throw damaged(`node ${quoted(name)} assigns to something that is not a variable`);
      const [value] = this.#add(assignment, name, [variable, ...inputs.slice(1)], {}).outputs;
      this.#latest.set(variable, value);
      return [value];
    }
    const passesHandle = op === 'Forward' || (op === 'Identity' && attributesOf(operation).T === 'resource');
    if (variable && passesHandle) this.#handles.set(operation.output(), variable);
    if (op === 'Switch') return [inputs[0], inputs[0]];
    if (passesHandle || op === 'ReadVariableOp' || (op === 'Identity' && this.#isPlumbing(operation)))
      return inputs.slice(0, 1);
    const { outputs } = this.#add(`tf.${op}`, name, inputs, attributesOf(operation));
    const shape = operation.attrs.get('_output_shapes')?.list?.shape[0];
    if (this.#hasShapes && !STAND_INS.test(op)) outputs[0]?.setShape(partialShape(shape));
    return outputs;
  }

  /** Every function ends in such nodes. A loop sees what it leaves unchanged only without them. */
  #isPlumbing({ name, scope }: Operation): boolean {
    return this.#isBody || (scope.depth > 0 && /^Identity(_\d+)?$/.test(name));
  }

  #source(operation: Operation): Output {
    const { name } = operation;
    const source = this.#weights.of(operation);
    if (source instanceof Variable) {
      const [output] = this.#add('Variable', isVariable(operation) ? source.name! : name, [], {
        variable: source,
      }).outputs;
      if (isVariable(operation)) this.#handles.set(operation.output(), output);
      return output;
    }
    const { dtype, shape, data } = source;
    if (data.length < sizeOf(shape))
      return this.#add('fill', name, [], { dtype, shape, value: data[0] }).outputs[0];
    // Nothing frees the constants of a body, so those stay on the page.
    const isOnDevice = dtype === 'float32' && data.length > LARGEST_ON_PAGE && !this.#isBody;
    return tidy(() => {
      const value = new Constant(isOnDevice ? upload({ ...source, data: data.slice() }) : source);
      try {
        return this.#add('Const', name, [], { value }).outputs[0];
      } finally {
        value.dispose();
      }
    });
  }

  /** If its bodies assert anything, it gets their verdict as one more output, which a loop carries along. */
  #controlFlow(
    { op, name }: Operation,
    bodies: readonly Schedule[],
    given: readonly Output[],
  ): readonly Output[] {
    const isLoop = op === 'While';
    const asserts = bodies.flatMap(allSteps).some(({ operation }) => operation.op === 'Assert');
    const inputs = asserts && isLoop ? [...given, this.#scalar(0)] : given;
    const functions = bodies.map((body, place) =>
      checking(`function ${quoted(body.name)}`, () => {
        const inner = new Translation(this.#weights, false, true);
        const parameters = (isLoop ? inputs : inputs.slice(1)).map(({ dtype }, i) =>
          inner.parameter(body.parameters[i] ?? [], `input_${i}`, { dtype, shape: null }),
        );
        const results = inner.run(body);
        const isCondition = isLoop && place === 0;
        if (asserts && !isCondition) results.push(inner.verdict(isLoop ? parameters.at(-1) : undefined));
        return new GraphFunction(body.name.replaceAll(':', '_') || op, inner.graph, parameters, results);
      }),
    );
    const attrs = isLoop ? { condition: functions[0], body: functions[1] } : { branches: functions };
    const { outputs } = this.#add(`tf.${op}`, name, inputs, attrs);
    if (!asserts) return outputs;
    this.#verdicts.push(outputs[outputs.length - 1]);
    return outputs.slice(0, -1);
  }
}
