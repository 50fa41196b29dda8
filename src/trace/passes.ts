// The optimizer's passes. Each takes time linear in the nodes, and none changes a result's bits.

import { isInteger, isReal } from '../protocol/dtype.js';
import { checksInputs, traitsOf, type Attrs } from '../protocol/primitives/index.js';
import { runsRoutines, type Running } from '../protocol/primitives/routines.js';
import { isView } from '../protocol/primitives/views.js';
import { sameShape } from '../protocol/shape.js';
import { ancestorsOf, GraphNode, rewrite, type Body, type Output } from './graph.js';
import { sunk, transposed } from './transposes.js';

export const PASS_NAMES = [
  'deadCode',
  'commonSubexpressions',
  'constantFolding',
  'algebra',
  'fusion',
] as const;

/** `'fusion'` is the worker's, and the others run on the page. */
export type PassName = (typeof PASS_NAMES)[number];

export type Passes = Readonly<Record<PassName, boolean>>;

/** A check or a print is never dead code, because a failure or a log may come of it even if no result needs it. */
export function hasEffect({ op, attrs }: { readonly op: string; readonly attrs: unknown }): boolean {
  if (runsRoutines(op)) return (attrs as Running).routines.some(({ nodes }) => nodes.some(hasEffect));
  return checksInputs(op) || traitsOf(op).hasEffect === true;
}

const withoutDeadCode = (body: Body): Body => ({
  ...body,
  nodes: ancestorsOf(body.nodes, body.outputs, hasEffect),
});

/** JSON would write NaN and the infinities alike, and -0 as 0. */
const exactly = (_: string, value: unknown): unknown =>
  typeof value === 'number' && (!Number.isFinite(value) || Object.is(value, -0))
    ? `${value}${1 / value}`
    : value;

function withoutRepeats(body: Body): Body {
  const ids = new Map<Output, number>();
  const idOf = (output: Output): number => ids.get(output) ?? ids.set(output, ids.size).size - 1;
  const seen = new Map<string, GraphNode>();
  return rewrite(body, (node) => {
    if (traitsOf(node.op).isUnique || runsRoutines(node.op)) return undefined;
    const key = `${node.op} ${node.inputs.map(idOf).join()} ${JSON.stringify(node.attrs, exactly)}`;
    return (seen.get(key) ?? seen.set(key, node).get(key)!).outputs;
  });
}

const filledWith = ({ node }: Output): number | undefined =>
  node.op === 'Fill' ? (node.attrs as Attrs<'Fill'>).value : undefined;

const likeNode = (
  node: GraphNode,
  op: string,
  attrs: unknown,
  inputs: readonly Output[],
): readonly Output[] => new GraphNode(op, attrs, inputs, node.outputs, node.placing).outputs;

/** Rounded to float32, these give in doubles what every device gives. */
const EXACT: Record<string, ((a: number, b: number) => number) | undefined> = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Neg: (a) => -a,
};

/** Folds the arithmetic of filled tensors. What depends on uploads is computed once on the device; see lower.ts. */
const withFillsFolded = (body: Body): Body =>
  rewrite(body, (node) => {
    const values = node.inputs.map(filledWith);
    if (values.length === 0 || values.includes(undefined) || node.outputs.length !== 1) return undefined;
    const [{ dtype, shape }] = node.outputs;
    const [a, b] = values.map((value) => Math.fround(value!));
    const exact = dtype === 'float32' ? EXACT[node.op]?.(a, b) : undefined;
    const value = isView(node.op) ? values[0] : exact;
    return value === undefined ? undefined : likeNode(node, 'Fill', { dtype, shape, value }, []);
  });

type Simplification = (node: GraphNode, ...inputs: Output[]) => readonly Output[] | false;

const ifSameShape = (node: GraphNode, x: Output): Output[] | false =>
  sameShape(node.outputs[0].shape, x.shape) && [x];

/** A complex 1 is not neutral, since its imaginary 0 times an infinite part is NaN. */
const unless =
  (neutral: number, isCommutative: boolean): Simplification =>
  (node, a, b) =>
    isReal(a.dtype) &&
    ((Object.is(filledWith(b), neutral) && ifSameShape(node, a)) ||
      (isCommutative && Object.is(filledWith(a), neutral) && ifSameShape(node, b)));

/** Not x * 0, which is NaN for an infinite x, nor a float's x + 0, which turns -0 into 0. */
const SIMPLIFICATIONS: Record<string, Simplification | undefined> = {
  Identity: (_, x) => [x],
  StopGradient: (_, x) => [x],
  BroadcastTo: ifSameShape,
  Reshape(node, x) {
    const source = x.node.op === 'Reshape' ? x.node.inputs[0] : x;
    return ifSameShape(node, source) || (source !== x && likeNode(node, 'Reshape', node.attrs, [source]));
  },
  Transpose: (node, x) => [transposed(node, x, (node.attrs as Attrs<'Transpose'>).order)],
  Neg: (_, x) => x.node.op === 'Neg' && x.node.inputs,
  Add: (node, a, b) => isInteger(a.dtype) && unless(0, true)(node, a, b),
  Sub: unless(0, false),
  Mul: unless(1, true),
  Div: unless(1, false),
};

const simplified = (body: Body): Body =>
  rewrite(body, (node) => SIMPLIFICATIONS[node.op]?.(node, ...node.inputs) || sunk(node));

/** Gives a graph that computes the same values. It can no longer be differentiated. */
export function optimize(traced: Body, passes: Passes): Body {
  let body = rewrite(traced, (node) =>
    node.op === 'CustomGradient' ? node.inputs.slice(0, node.outputs.length) : undefined,
  );
  if (passes.constantFolding) body = withFillsFolded(body);
  if (passes.algebra) body = simplified(body);
  if (passes.commonSubexpressions) body = withoutRepeats(body);
  return passes.deadCode ? withoutDeadCode(body) : body;
}
