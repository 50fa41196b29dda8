// Turns an optimized graph into the plain data that the worker runs.

import { describeOrigin } from '../core/origin.js';
import { labelWith } from '../protocol/label.js';
import { assigns, traitsOf } from '../protocol/primitives/index.js';
import { runsRoutines, type Routine } from '../protocol/primitives/routines.js';
import type { Node } from '../protocol/program.js';
import { sizeOf, specOf } from '../protocol/shape.js';
import type { Body, GraphNode, Output } from './graph.js';
import { hasEffect } from './passes.js';

export function lower(
  { inputs, nodes, outputs }: Body,
  consumed: readonly number[],
  fuses: boolean,
): Routine {
  const ids = new Map(inputs.map((input, id) => [input, id]));
  const idsOf = (values: readonly Output[]): number[] => values.map((value) => ids.get(value)!);
  const lowered = nodes.map(({ op, attrs, inputs, outputs, placing }) => {
    const label = labelWith(placing.label, describeOrigin(placing.origin));
    const node = { op, attrs, inputs: idsOf(inputs), output: ids.size, label };
    for (const output of outputs) ids.set(output, ids.size);
    return node as Node;
  });
  return {
    inputs: inputs.map(specOf),
    consumed,
    nodes: lowered,
    valueCount: ids.size,
    outputs: idsOf(outputs),
    results: outputs.map(specOf),
    fuses,
  };
}

const isGenerated = ({ node }: Output): boolean => traitsOf(node.op).isGenerated === true;

/**
 * Splits off the constants, which are the same in every run, so that they are computed once. Those are the uploads,
 * and with `folds` also what is computed from uploads alone and is no larger than they are.
 */
export function splitConstants(body: Body, folds: boolean): { constants: Body; rest: Body } {
  const fixed = new Set<GraphNode>();
  for (const node of body.nodes) {
    const stored = node.inputs.filter((input) => !isGenerated(input));
    const total = (values: readonly Output[]): number =>
      values.reduce((size, { shape }) => size + sizeOf(shape), 0);
    const isFoldable = (): boolean =>
      stored.length > 0 &&
      stored.every((input) => fixed.has(input.node)) &&
      total(node.outputs) <= total(stored) &&
      !runsRoutines(node.op) &&
      !hasEffect(node) &&
      !assigns(node.op);
    if (node.op === 'Upload' || (folds && isFoldable())) fixed.add(node);
  }
  const nodes = body.nodes.filter((node) => !fixed.has(node));
  const outputs = [...new Set([...nodes.flatMap(({ inputs }) => inputs), ...body.outputs])].filter(
    ({ node }) => fixed.has(node),
  );
  const fills = new Set(
    [...fixed].flatMap(({ inputs }) => inputs.filter(isGenerated).map(({ node }) => node)),
  );
  return {
    constants: { inputs: [], nodes: [...fills, ...fixed], outputs, draws: 0 },
    rest: { ...body, inputs: [...body.inputs, ...outputs], nodes },
  };
}
