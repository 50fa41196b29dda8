import { resolve, type ForeignNode, type Value } from '../foreign-graph.js';

/** What a format says of each of its nodes. */
export interface Roles<Node> {
  readsOnlyShape(node: Node): boolean;
  givesIntegerOrBool(node: Node): boolean;
  /** The float inputs that its result's size depends on. */
  sizingInputs(node: Node): readonly Value<Node>[];
}

/**
 * The nodes that may decide a shape, such as the float factor of a resize. They lead to an integer or a condition
 * that does not depend on the values of an input. Their values must be known on the page, which a variable's are not.
 */
export function shapeDeciders<Node extends ForeignNode>(
  nodes: readonly Node[],
  inputs: readonly Node[],
  roles: Roles<Node>,
): Set<Node> {
  const dependOnInputs = new Set(inputs);
  const sourceOf = (value: Value<Node>): Node =>
    dependOnInputs.has(value.node) ? value.node : resolve(value).node;
  for (const node of nodes)
    if (!roles.readsOnlyShape(node) && node.inputs.some((input) => dependOnInputs.has(sourceOf(input))))
      dependOnInputs.add(node);
  const deciders = new Set<Node>();
  for (const node of nodes.toReversed()) {
    const decides =
      !dependOnInputs.has(node) &&
      !roles.readsOnlyShape(node) &&
      (roles.givesIntegerOrBool(node) || deciders.has(node));
    for (const input of decides ? node.inputs : roles.sizingInputs(node)) deciders.add(sourceOf(input));
  }
  return deciders;
}
