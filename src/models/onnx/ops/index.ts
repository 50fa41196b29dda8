// The nodes of a loaded ONNX model: its ops, named `onnx.Conv` or `com.microsoft.Gelu`, with their inputs and attributes.

import type { Tensor } from '../../../core/tensor.js';
import type { Prepare } from '../../../graph/ops/definition.js';
import { count, list, whole } from '../../../protocol/fields.js';
import { invalid, show } from '../../../protocol/status.js';
import { prepareOf, type Read } from '../../foreign-op.js';
import { arrayOps } from './arrays.js';
import { attentionOps } from './attention.js';
import { controlOps } from './control-flow.js';
import { convolutionOps } from './convolution.js';
import type { Attrs, OnnxOp, OnnxOps } from './definition.js';
import { indexingOps } from './indexing.js';
import { mathOps } from './math.js';
import { normalizationOps } from './normalization.js';
import { poolingOps } from './pooling.js';
import { quantizedOps } from './quantized.js';
import { randomOps } from './random.js';
import { recurrentOps } from './recurrent.js';
import { reductionOps } from './reductions.js';
import { resizingOps } from './resizing.js';
import { runtimeAttentionOps } from './runtime-attention.js';
import { runtimeFusedOps } from './runtime-fused.js';
import { runtimeQuantizedOps } from './runtime-quantized.js';
import { samplingOps } from './sampling.js';
import { searchOps } from './searches.js';
import { sequenceOps } from './sequences.js';
import { shadowOf, withShadow } from './shadows.js';
import { signalOps } from './signals.js';

const MOST_OUTPUTS = 2 ** 16;

const inDomain = (domain: string, ops: OnnxOps): [string, OnnxOp][] =>
  Object.entries(ops).map(([name, op]) => [`${domain}.${name}`, op]);

export const PLAIN_OPS: ReadonlyMap<string, OnnxOp> = new Map([
  ...inDomain('onnx', {
    ...arrayOps,
    ...attentionOps,
    ...convolutionOps,
    ...indexingOps,
    ...mathOps,
    ...normalizationOps,
    ...poolingOps,
    ...quantizedOps,
    ...randomOps,
    ...recurrentOps,
    ...reductionOps,
    ...resizingOps,
    ...samplingOps,
    ...searchOps,
    ...sequenceOps,
    ...signalOps,
  }),
  ...inDomain('com.microsoft', { ...runtimeAttentionOps, ...runtimeFusedOps, ...runtimeQuantizedOps }),
]);

function runWithShadow(
  { run, onlyMoves }: OnnxOp,
  inputs: readonly Tensor[],
  attrs: Attrs,
  read: Read,
): Tensor[] {
  const results = [run(inputs, attrs, read)].flat();
  const shadow = onlyMoves && shadowOf(inputs[0]);
  if (!shadow) return results;
  const [moved] = [run(inputs.with(0, shadow), attrs, read)].flat();
  return results.with(0, withShadow(results[0].cast(inputs[0].dtype), moved));
}

/** A node of a Graph has no gaps among its inputs, so the attribute `absent` lists the places of those that are left out. */
const prepareOnnx =
  (op: OnnxOp): Prepare =>
  (inputs, given) => {
    const [absent, outputs] = [
      list(count)('absent', (given.absent ?? []) as never),
      whole(1, MOST_OUTPUTS)('outputs', (given.outputs ?? 1) as never),
    ];
    const attrs = { opset: Infinity, ...op.defaults, ...given, outputs };
    for (const [name, usual] of Object.entries(op.defaults))
      if (usual !== undefined && typeof given[name] !== 'undefined' && typeof given[name] !== typeof usual)
        throw invalid(`the attribute ${name} cannot be ${show(given[name])}`);
    const spaced = <T>(present: readonly T[]): T[] =>
      absent.reduce((all, place) => all.toSpliced(place, 0, undefined!), [...present]);
    const [least, most] = typeof op.takes === 'number' ? [op.takes, op.takes] : op.takes;
    const missing = absent.find((place) => place < least || most === Infinity);
    if (missing !== undefined) throw invalid(`its input ${missing} is missing`);
    return prepareOf({
      takes: [least, most - absent.length],
      isRandom: op.isRandom,
      reads: op.reads && ((tensors) => op.reads!(spaced(tensors), attrs)),
      gives(dtypes) {
        const all = op.gives?.(spaced(dtypes), attrs) ?? new Array(outputs).fill(dtypes[0]);
        if (all.length < outputs) throw invalid(`it has at most ${all.length} outputs, not ${outputs}`);
        return all.slice(0, outputs);
      },
      run: (tensors, _, read) => runWithShadow(op, spaced(tensors), attrs, read).slice(0, outputs),
    })(inputs, given);
  };

export const onnxOps = (): Record<string, Prepare> =>
  Object.fromEntries([
    ...[...PLAIN_OPS].map(([name, op]) => [name, prepareOnnx(op)]),
    ...Object.entries(controlOps).map(([name, prepare]) => [`onnx.${name}`, prepare]),
  ]);
