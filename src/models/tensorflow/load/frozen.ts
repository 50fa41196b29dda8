// A GraphDef by itself, with its weights as constants. It has no signature, so its ends are the inputs and the outputs.

import { invalid } from '../../../protocol/status.js';
import type { GraphDef, TensorInfo } from '../graph-def.js';
import type { ModelFile, Signature } from './model-file.js';
import { isVariable, type Operation } from './operation.js';
import { Scope } from './scope.js';

const GIVES_NOTHING =
  /^(Const|Placeholder|NoOp|Assert|Assign.*|Save.*|Restore.*|Print.*|.*Summary.*|Exit|Switch|Enter)$/;

export const infoOf = ({ name, attrs }: Operation): TensorInfo => ({
  name,
  dtype: attrs.get('dtype')?.type ?? 0,
  shape: attrs.get('shape')?.shape,
});

/** Its inputs are only those that nothing uses. The others are found from the outputs. */
export function endsOf(scope: Scope): Signature {
  const operations = [...scope.operations.values()];
  const used = new Set(
    operations.flatMap(({ definition }) => definition.input.map((input) => input.replace(/^\^|:\d+$/g, ''))),
  );
  const ends = operations.filter(({ name }) => !used.has(name));
  // Lowering a loop or a branch leaves nodes at loose ends, which no one would take for results.
  const candidates = ends.filter((each) => !GIVES_NOTHING.test(each.op) && !isVariable(each));
  const results = operations.filter(
    ({ name, op }) => op === 'Identity' && /^Identity(_\d+)?$/.test(name) && !used.has(name),
  );
  const isLeftOver = ({ name }: Operation): boolean =>
    results.length > 0 && /(^|\/)(while|cond|Func)(_\d+)?\//.test(name);
  const outputs = candidates.filter((each) => !isLeftOver(each));
  const unused = ends.filter(
    ({ op, name }) => op === 'Placeholder' && !name.startsWith('unused_control_flow_input'),
  );
  if (outputs.length === 0)
    throw invalid('its graph has no node that could be an output. Name some in the option outputs');
  return {
    inputs: new Map(unused.map((each) => [each.name, infoOf(each)])),
    outputs: new Map(outputs.map((each) => [each.name, each.output()])),
  };
}

export function frozenModel(graph: GraphDef): ModelFile {
  return {
    scope: Scope.of(graph),
    signatures: new Map(),
    hasShapes: false,
    version: graph.versions?.producer ?? 0,
    restore: async () => {},
  };
}
