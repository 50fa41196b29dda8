// Turns ONNX's nodes into those of a Graph. What depends on weights alone goes into the outermost graph, even from a branch
// or a loop, so that the model can compute it once.

import { checking } from '../../../core/naming-errors.js';
import { Variable } from '../../../core/variable.js';
import type { Attributes } from '../../../graph/attributes.js';
import { GraphFunction } from '../../../graph/graph.js';
import type { Output } from '../../../graph/node.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { DType } from '../../../protocol/dtype.js';
import { sizeOf } from '../../../protocol/shape.js';
import type { Body, Value } from '../../foreign-graph.js';
import { GraphBuilder } from '../../graph-builder.js';
import { LARGEST } from '../../shapes/known.js';
import type { Weights } from '../../weights.js';
import { PLAIN_OPS } from '../ops/index.js';
import { BODIES, type OnnxNode } from './scope.js';
import { isFourBit } from './tensors.js';

/** Of a value that no input changes: whether it is a weight, is computed from one, or is small enough for the page to know. */
type Fixed = 'weight' | 'derived' | 'known';

const TAKES_FILTER = /^(onnx\.Conv(Transpose)?|com\.microsoft\.FusedConv)$/;

export class Translation extends GraphBuilder<OnnxNode> {
  /** The values that are derived from weights and used by the rest. */
  readonly prepared = new Set<Output>();
  readonly #fixed = new Map<Output, Fixed>();
  readonly #filters = new Map<Output, Output>();
  readonly #own = new Set<Output>();
  /** For each value of an outer graph that it uses, the input that stands for it here. */
  readonly #captures = new Map<Output, Output>();
  readonly #root: Translation;
  readonly #weights: Weights;
  readonly #outer: ReadonlyMap<Value, Output>;

  constructor(weights: Weights, root?: Translation, outer: ReadonlyMap<Value, Output> = new Map()) {
    super(root !== undefined);
    [this.#weights, this.#root, this.#outer] = [weights, root ?? this, outer];
  }

  /** It may belong to an outer graph. */
  override outputFor(value: Value): Output {
    return this.#outer.get(value) ?? super.outputFor(value);
  }

  protected translate(node: OnnxNode): readonly Output[] {
    const { op, name } = node;
    if (node.replacements) return [];
    if (op === 'Weight') return [this.#root.#addWeightOf(node)];
    const inputs = node.inputs.map((value) => this.outputFor(value));
    if (op === 'onnx.Identity' && inputs.length === 1) return inputs;
    if (node.bodies.length > 0) return this.#addControlFlow(node, inputs);
    if (node.opset === undefined && op.startsWith('onnx.'))
      throw damaged('it is truncated or corrupted: it names no opset');

    const outputs = node.definition!.output.findLastIndex(Boolean) + 1;
    const attrs: Record<string, unknown> = {
      ...node.attrs,
      opset: node.opset,
      outputs,
      absent: node.absent.length > 0 ? node.absent : undefined,
    };
    const weight = inputs[1];
    if (TAKES_FILTER.test(op) && this.#isStored(weight))
      [inputs[1], attrs.filter_is_prepared] = [this.#root.#filterFrom(weight), 1];
    // A product reads a transposed matrix in place, so a tied embedding needs no copy.
    if (op === 'onnx.MatMul' && this.#isTransposedMatrix(weight))
      [inputs[1], attrs.transB] = [weight.node.inputs[0], 1];
    const data = node.inputs[0]?.node.tensor;
    if (op.endsWith('.GatherBlockQuantized') && data && isFourBit(data)) attrs.is_unpacked = 1;
    return this.#addOp(op, name, inputs, attrs);
  }

  #isStored(output: Output): boolean {
    return (this.#root.#fixed.get(output) ?? 'known') !== 'known';
  }

  #isTransposedMatrix(output: Output): boolean {
    const { op, inputs, attrs } = output?.node ?? {};
    return (
      op === 'onnx.Transpose' &&
      this.#isStored(output) &&
      inputs[0].shape?.length === 2 &&
      String(attrs.perm ?? [1, 0]) === '1,0'
    );
  }

  #addWeightOf(node: OnnxNode): Output {
    const weight = this.#weights.of(node)!;
    const output = this.addWeight(
      weight instanceof Variable ? weight.name! : node.name || 'constant',
      weight,
    );
    this.#fixed.set(
      output,
      weight instanceof Variable || sizeOf(weight.shape) > LARGEST ? 'weight' : 'known',
    );
    return output;
  }

  #filterFrom(weight: Output): Output {
    if (!this.#filters.has(weight))
      this.#filters.set(
        weight,
        this.#addOp('onnx.PrepareFilter', `${weight.node.name}/prepared`, [weight], {})[0],
      );
    return this.#filters.get(weight)!;
  }

  #addOp(op: string, name: string, inputs: readonly Output[], attrs: Attributes): readonly Output[] {
    const [root, definition] = [this.#root, PLAIN_OPS.get(op)];
    const isSameEachTime =
      definition && !definition.isRandom && !definition.reads && !op.includes('Sequence');
    if (isSameEachTime && inputs.every((input) => root.#fixed.has(input))) {
      const isDerived =
        inputs.some((input) => this.#isStored(input)) && op !== 'onnx.Shape' && op !== 'onnx.Size';
      const outputs = root.add(op, name, inputs, attrs);
      for (const output of outputs) root.#fixed.set(output, isDerived ? 'derived' : 'known');
      return outputs;
    }
    for (const input of inputs) if (root.#fixed.get(input) === 'derived') root.prepared.add(input);
    const outputs = this.add(
      op,
      name,
      inputs.map((input) => this.#local(input)),
      attrs,
    );
    for (const output of outputs) this.#own.add(output);
    return outputs;
  }

  /** The value as one of this graph. */
  #local(output: Output): Output {
    if (!this.isNested || this.#own.has(output)) return output;
    if (!this.#captures.has(output))
      this.#captures.set(
        output,
        this.addParameter([], output.node.name, { dtype: output.dtype, shape: null }),
      );
    return this.#captures.get(output)!;
  }

  /** Gives the function, and the values of outer graphs that it takes after its own parameters. */
  #functionOf(
    body: Body<OnnxNode>,
    dtypes: readonly DType[],
    outer: ReadonlyMap<Value, Output>,
  ): [GraphFunction, Output[]] {
    const inner = new Translation(this.#weights, this.#root, outer);
    const own = body.parameters.filter(([value]) => !outer.has(value));
    if (own.length !== dtypes.length)
      throw damaged(`it takes ${own.length} inputs, but is given ${dtypes.length}`);
    const parameters = own.map((values, i) =>
      inner.addParameter(values, `input_${i}`, { dtype: dtypes[i], shape: null }),
    );
    for (const parameter of parameters) inner.#own.add(parameter);
    const results = inner.addBody(body).map((result) => inner.#local(result));
    const f = new GraphFunction(
      body.name.replaceAll(':', '_') || 'body',
      inner.graph,
      [...parameters, ...inner.#captures.values()],
      results,
    );
    return [f, [...inner.#captures.keys()]];
  }

  #addControlFlow(node: OnnxNode, inputs: readonly Output[]): readonly Output[] {
    const { op, name, bodies, captured } = node;
    const own = inputs.slice(0, inputs.length - captured.length);
    const outer = new Map(captured.map((value, i) => [value, inputs[own.length + i]]));
    if (op === 'onnx.If' && own.length !== 1) throw damaged(`node ${quoted(name)} must have one input`);
    const dtypes = op === 'onnx.If' ? [] : own.map(({ dtype }) => dtype);
    const made = bodies.map((body) =>
      checking(`the graph ${quoted(body.name)}`, () => this.#functionOf(body, dtypes, outer)),
    );
    const functions = Object.fromEntries(BODIES.get(op)!.map((attribute, i) => [attribute, made[i][0]]));
    const { directions, ...stated } = node.attrs;
    const more = {
      'onnx.Loop': { carried: own.length - 2 },
      'onnx.Scan': {
        scan_input_directions: directions,
        ...stated,
        carried: own.length - Number(stated.num_scan_inputs),
        isBatched: node.opset! < 9,
      },
    }[op];
    return this.#addOp(op, name, [...own, ...made.flatMap(([, captures]) => captures)], {
      ...functions,
      ...more,
    });
  }
}
