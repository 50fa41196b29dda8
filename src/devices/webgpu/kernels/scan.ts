// Parallel scans: running sums, running products, and the recurrence that differentiates those.

import foldParts from '../../../../shaders/scan/fold-parts.wgsl';
import lineSource from '../../../../shaders/scan/line.wgsl';
import scanParts from '../../../../shaders/scan/scan-parts.wgsl';
import { bytesPerElement, type DType } from '../../../protocol/dtype.js';
import type { ShaderFile } from '../../../protocol/packs.js';
import { aroundAxis } from '../../../protocol/shape.js';
import { Storage, type PrimitiveKernel } from '../../kernel.js';
import { ceilDiv, wgslType, type Dispatch, type Shader } from '../shader.js';
import { forEach } from './each.js';
import { scalarCode } from './scalar-ops.js';
import { WORK_PER_ELEMENT, type Lowered, type Tuning } from './tuning.js';

type ScanOp = 'CumSum' | 'CumProd' | 'Recurrence';

/** How an earlier partial result `a` and a later one `b` combine. A recurrence's is the map y -> y * [0] + [1]. */
function combined(shader: Shader, op: ScanOp, dtype: DType): string {
  const apply = (name: 'Add' | 'Mul', ...args: string[]): string => scalarCode(shader, name, args, dtype);
  if (op !== 'Recurrence') return apply(op === 'CumSum' ? 'Add' : 'Mul', 'a', 'b');
  // A zero stays a zero beside an infinite factor.
  const carried = `select(${apply('Mul', 'a[1]', 'b[0]')}, a[1], all(a[1] == ${wgslType(dtype)}()))`;
  return `Partial(${apply('Mul', 'a[0]', 'b[0]')}, ${apply('Add', carried, 'b[1]')})`;
}

const PART_LENGTH = { shortest: 64, longest: 1024 };

/** One scan of the recursion. `defineLoad` and `defineStore` provide `load(at)` and `store(at, partial)`. */
interface Level {
  readonly length: number;
  readonly reverse: boolean;
  defineLoad(shader: Shader): void;
  defineStore(shader: Shader): void;
}

export function scan(
  { op, inputs, outputs: [output], attrs }: PrimitiveKernel<ScanOp>,
  tuning: Tuning,
): Lowered {
  const { outer, length, inner } = aroundAxis(output.shape, attrs.axis);
  const type = wgslType(output.dtype);
  const isPair = op === 'Recurrence';
  const partialBytes = inputs.length * bytesPerElement(output.dtype);
  const dispatches: Dispatch[] = [];
  const scratch: Storage[] = [];

  const addLevel = (level: Level): void => {
    const forParallelism = ceilDiv(level.length * outer * inner, tuning.busyThreads);
    const part_length = Math.min(Math.max(forParallelism, PART_LENGTH.shortest), PART_LENGTH.longest);
    const parts = ceilDiv(level.length, part_length);
    const size = outer * parts * inner;
    const addDispatch = (source: ShaderFile, define: (shader: Shader) => void): void => {
      const dispatch = forEach({ size, width: 1, isHeavy: true }, tuning, (shader) => {
        shader
          .include(lineSource)
          .include(source)
          .aliases({ Partial: isPair ? `array<${type}, 2>` : type });
        shader.ints({ length: level.length, inner, parts, part_length, reverse: Number(level.reverse) });
        shader.define(
          `fn combine(a: Partial, b: Partial) -> Partial { return ${combined(shader, op, output.dtype)}; }`,
        );
        level.defineLoad(shader);
        define(shader);
      });
      dispatches.push(dispatch);
    };

    const [totals, carries] = parts > 1 ? [0, 1].map(() => new Storage(size * partialBytes)) : [];
    if (parts > 1) {
      scratch.push(totals, carries);
      addDispatch(foldParts, (shader) => shader.write('totals', totals, 'Partial'));
      addLevel({
        length: parts,
        reverse: false,
        defineLoad: (shader) =>
          shader
            .read('source', totals, 'Partial')
            .define('fn load(at: i32) -> Partial { return source[at]; }'),
        defineStore: (shader) =>
          shader
            .write('output', carries, 'Partial')
            .define('fn store(at: i32, partial: Partial) { output[at] = partial; }'),
      });
    }
    addDispatch(scanParts, (shader) => {
      shader.constants({ IS_SUM: op === 'CumSum' });
      if (parts > 1) shader.read('carries', carries, 'Partial');
      shader.define(`fn carry(at: i32) -> Partial { return ${parts > 1 ? 'carries[at]' : 'Partial()'}; }`);
      level.defineStore(shader);
    });
  };

  addLevel({
    length,
    reverse: attrs.reverse,
    defineLoad(shader) {
      inputs.forEach(({ storage }, i) => shader.read(`source${i}`, storage, type));
      shader.define(
        `fn load(at: i32) -> Partial { return Partial(${inputs.map((_, i) => `source${i}[at]`).join()}); }`,
      );
    },
    defineStore(shader) {
      shader.write('output', output.storage, type);
      shader.define(`fn store(at: i32, partial: Partial) { output[at] = partial${isPair ? '[1]' : ''}; }`);
    },
  });
  return { dispatches, scratch, work: 2 * outer * length * inner * WORK_PER_ELEMENT };
}
