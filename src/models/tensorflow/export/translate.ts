// Turns a traced function into a block of TensorFlow ops, one primitive at a time.

import { composites } from '../../../core/composites.js';
import { Handle } from '../../../core/handle.js';
import { labelled } from '../../../core/op.js';
import { constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import { tidy } from '../../../core/tidy.js';
import type { Variable } from '../../../core/variable.js';
import type { DeviceArray } from '../../../protocol/dtype.js';
import { opNameIn } from '../../../protocol/label.js';
import { inferSpecs, type CompositeOp, type Op } from '../../../protocol/primitives/index.js';
import type { Routine } from '../../../protocol/primitives/routines.js';
import type { Spec } from '../../../protocol/shape.js';
import { GradwireError } from '../../../protocol/status.js';
import { bodyOf } from '../../../trace/bodies.js';
import type { Body } from '../../../trace/graph.js';
import { lower } from '../../../trace/lower.js';
import { passesOf } from '../../../trace/optimizers.js';
import { optimize } from '../../../trace/passes.js';
import { TracedFunction } from '../../../trace/traced-function.js';
import { Block, type Value } from './block.js';
import { castRules } from './rules/casts.js';
import { controlFlowRules } from './rules/control-flow.js';
import { convolutionRules } from './rules/convolution.js';
import { elementwiseRules } from './rules/elementwise.js';
import { foldRules } from './rules/folds.js';
import { indexingRules } from './rules/indexing.js';
import { layoutRules, stored } from './rules/layout.js';
import { computesWider, inArithmetic, widening } from './rules/narrow.js';
import { poolingRules } from './rules/pooling.js';
import { productRules } from './rules/products.js';
import { freshDraws, randomRules } from './rules/random.js';
import { rowRules } from './rules/rows.js';
import { filled, type Context, type Draws, type Rule, type Rules } from './rules/rule.js';

/** TensorFlow has neither WGSL nor GGUF's blocks, and factors a matrix only as a whole. */
const UNEXPORTABLE = ['Custom', 'FromBlocks', 'Factor', 'TriangularSolve'] as const;

type Unexportable = (typeof UNEXPORTABLE)[number];

/** TensorFlow's random ops take one key each. */
const isExportable = (op: Op, [first]: readonly Spec[]): op is Exclude<Op, Unexportable> =>
  !UNEXPORTABLE.includes(op as Unexportable) && !(op === 'Random' && first?.shape.length > 1);

const RULES: Rules<Exclude<Op, Unexportable | CompositeOp>> & Partial<Rules<CompositeOp>> = {
  ...layoutRules,
  ...elementwiseRules,
  ...castRules,
  ...foldRules,
  ...indexingRules,
  ...rowRules,
  ...productRules,
  ...convolutionRules,
  ...poolingRules,
  ...randomRules,
  Fft: ([x], { block }) => block.op('FFT', [x]),
  ...controlFlowRules,
};

/**
 * Removes only dead code, and leaves the rest to TensorFlow's optimizer. Gradwire's passes would drop `stopGradient`,
 * and merge nodes that happen to be equal at one batch size.
 */
const asWritten = (body: Body): Body => optimize(body, { ...passesOf(false), deadCode: true });

function unoptimized(routine: Routine): Routine {
  try {
    return lower(asWritten(bodyOf(routine)), [], false);
  } catch {
    // A routine that was loaded from JSON exists only in its optimized form.
    return routine;
  }
}

/** A primitive with no rule of its own is exported as the ops of its composite. */
function ruleFor(op: Exclude<Op, Unexportable>, operands: readonly Spec[]): Rule<Op> {
  if (computesWider(op, operands)) return widening(ruleFor(op, operands.map(inArithmetic)));
  return (
    (RULES[op] as Rule<Op> | undefined) ??
    ((inputs, { block, draws, translate }, attrs) => {
      const compute = (tensors: Tensor[]): unknown => labelled(op, () => composites.get(op)!(tensors, attrs));
      const traced = tidy(
        () =>
          new TracedFunction(
            compute,
            operands.map((spec) => constant(spec, 0)),
            { name: op, mayCreateVariables: false, passes: passesOf(false) },
          ),
      );
      traced.dispose();
      return translate(block, lower(asWritten(traced.body), [], false), inputs, draws);
    })
  );
}

function translator(unsupported: Set<string>): Context['translate'] {
  return function translate(block, given, inputs, draws, devices) {
    const routine = unoptimized(given);
    const [values, specs] = [[...inputs], [...routine.inputs]];
    const outer = block.label;
    for (const [index, { op, attrs, inputs: ids, output, ...node }] of routine.nodes.entries()) {
      const label = opNameIn(node.label);
      const operands = ids.map((id) => specs[id]);
      const outputs = inferSpecs(op, operands, attrs);
      const context = { block, shapes: operands.map(({ shape }) => shape), outputs, draws, translate };
      block.label = label.replace(/^the gradient of /, 'gradients/');
      if (devices) block.device = devices[index];
      if (!isExportable(op, operands)) unsupported.add(label);
      // Many of TensorFlow's kernels refuse an empty tensor.
      const isComputed = isExportable(op, operands) && !outputs.every(({ shape }) => shape.includes(0));
      const results = isComputed
        ? [
            ruleFor(op, operands)(
              ids.map((id) => values[id]),
              context,
              attrs,
            ),
          ].flat()
        : outputs.map((spec) => filled(block, spec, 0));
      outputs.forEach((spec, i) => ([values[output + i], specs[output + i]] = [results[i], spec]));
    }
    block.label = outer;
    return routine.outputs.map((id) => values[id]);
  };
}

/** The values of the tensors that a function closes over. */
export type Constants = ReadonlyMap<Handle, DeviceArray>;

/** The block takes the function's tensors, then a resource for each of `variables`. */
export function blockOf(
  traced: TracedFunction,
  variables: readonly Variable[],
  constants: Constants,
  drawsOf: (block: Block) => Draws = freshDraws,
): Block {
  const { body, captures, assigned } = traced;
  const inputs = body.inputs.slice(0, body.inputs.length - captures.length);
  const block = new Block([...inputs.map(({ dtype }) => dtype), ...variables.map(() => 'resource' as const)]);
  const resources = new Map(variables.map((variable, i) => [variable, block.parameters[inputs.length + i]]));
  const reads: Value[] = [];
  const captured = captures.map((capture) => {
    if (capture instanceof Handle) return stored(block, capture, constants.get(capture)!);
    reads.push(block.op('ReadVariableOp', [resources.get(capture)!], { dtype: { type: capture.dtype } }));
    return reads.at(-1)!;
  });

  const unsupported = new Set<string>();
  const args = [...block.parameters.slice(0, inputs.length), ...captured];
  const written = asWritten(body);
  const devices = written.nodes.map(({ placing }) => placing.device?.name);
  const results = translator(unsupported)(block, lower(written, [], false), args, drawsOf(block), devices);
  if (unsupported.size > 0) {
    const remedy = 'For an op of defineOp, give it a fallback, and export on the CPU device, where that runs';
    throw new GradwireError(
      'UNIMPLEMENTED',
      `TensorFlow cannot run ${[...unsupported].join(', ')}. ${remedy}`,
    );
  }

  const updates = results.splice(results.length - assigned.length);
  if (assigned.length > 0) {
    // No variable is set before all have been read and every new value is there, so a failed step changes none.
    const after = [...reads, ...updates.map((x) => block.op('Identity', [x]))].map(({ op }) => op!);
    const ready = Object.assign(block.add('NoOp', []), { after });
    block.effects = assigned.map((variable, i) =>
      Object.assign(block.add('AssignVariableOp', [resources.get(variable)!, updates[i]]), {
        after: [ready],
      }),
    );
  }
  block.results = results.map((x) => block.after(block.effects, x));
  block.prune();
  return block;
}
