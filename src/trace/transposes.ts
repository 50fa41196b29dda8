// Simplifies transposes. The kernels of images take the channels last, so each layer of a model that has them first is
// traced with a transpose before and after it. Moved past the ops between two layers, those meet and cancel.

import { isElementwise } from '../protocol/primitives/elementwise.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { sizeOf, type Shape } from '../protocol/shape.js';
import { GraphNode, type Output } from './graph.js';

type Order = readonly number[];

const orderOf = ({ node }: Output): Order | undefined =>
  node.op === 'Transpose' ? (node.attrs as Attrs<'Transpose'>).order : undefined;

const reordered = <T>(items: readonly T[], order: Order): T[] => order.map((axis) => items[axis]);

const made = (like: GraphNode, op: string, attrs: unknown, x: Output, shape: Shape, inputs = [x]): Output =>
  new GraphNode(op, attrs, inputs, [{ dtype: x.dtype, shape }], like.placing).outputs[0];

/** Two transposes in a row become one, or none. */
export function transposed(like: GraphNode, x: Output, given: Order): Output {
  const first = orderOf(x);
  const [source, order] = first ? [x.node.inputs[0], reordered(first, given)] : [x, given];
  if (order.every((axis, i) => axis === i)) return source;
  return made(like, 'Transpose', { order }, source, reordered(source.shape, order));
}

const bringsChannelsFirst = (order: Order | undefined): order is Order =>
  order !== undefined &&
  order.length > 2 &&
  order.every((axis, i) => axis === (i === 1 ? order.length - 1 : Math.max(i - 1, 0)));

/** The attributes of the same op on operands whose axes are in the order `back`, if it only moves values or is elementwise. */
function attrsFor({ op, attrs, inputs }: GraphNode, back: Order): { attrs: unknown } | undefined {
  if (isElementwise(op)) return { attrs };
  const { axis, begin, steps, shape } = Object(attrs) as Attrs<'Slice'> & Attrs<'Concat'>;
  if (op === 'Concat' || op === 'Split') return { attrs: { ...(attrs as object), axis: back.indexOf(axis) } };
  if (op !== 'Slice' && (op !== 'SliceUpdate' || inputs.length > 2)) return undefined;
  return {
    attrs: {
      begin: reordered(begin, back),
      steps: reordered(steps, back),
      ...(shape && { shape: reordered(shape, back) }),
    },
  };
}

/** If the node's large operands have just had their channels brought first, it gives the node before that transpose. */
export function sunk(node: GraphNode): Output[] | undefined {
  const { op, inputs, outputs } = node;
  const order = inputs.map(orderOf).find(bringsChannelsFirst);
  if (!order || outputs[0]?.shape.length !== order.length) return undefined;
  const isCheap = (x: Output): boolean =>
    String(orderOf(x)) === String(order) ||
    x.node.op === 'Fill' ||
    (isElementwise(op) && sizeOf(x.shape) < sizeOf(outputs[0].shape));
  const back = order.map((_, axis) => order.indexOf(axis));
  const changed = inputs.every(isCheap) && attrsFor(node, back);
  if (!changed) return undefined;
  const operands = inputs.map((x) => {
    if (x.shape.length === 0) return x;
    const shape = [...order.slice(x.shape.length).map(() => 1), ...x.shape];
    if (x.node.op === 'Fill') {
      const filled = reordered(shape, back);
      return made(node, 'Fill', { ...(x.node.attrs as object), shape: filled }, x, filled, []);
    }
    return transposed(
      node,
      shape.length > x.shape.length ? made(node, 'Reshape', { shape }, x, shape) : x,
      back,
    );
  });
  const specs = outputs.map(({ dtype, shape }) => ({ dtype, shape: reordered(shape, back) }));
  return new GraphNode(op, changed.attrs, operands, specs, node.placing).outputs.map((y) =>
    transposed(node, y, order),
  );
}
