// Generates the WGSL of a fused expression. Memory is accessed `width` elements at a time;
// the arithmetic is one scalar function, which is applied to each lane.

import { isBool, isWide } from '../../../protocol/dtype.js';
import { indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { roundsAtOnce, type Expression, type Term } from '../../kernel.js';
import { isDense, type StridedLayout } from '../../layout.js';
import { wgslType, type Shader, type Width } from '../shader.js';
import { includeNarrow, loadCode, reading, writing } from './access.js';
import { positionCode, quadAccess } from './positions.js';
import { scalarCode, workOfOp } from './scalar-ops.js';
import { WORK_PER_ELEMENT } from './tuning.js';

const LANES = indicesUpTo(4);

/** Its memory traffic or its arithmetic, whichever takes longer. */
export function workOf({ shape, terms }: Expression): number {
  const arithmetic = terms.reduce((sum, term) => sum + (term.kind === 'apply' ? workOfOp(term.op) : 0), 0);
  return sizeOf(shape) * Math.max(WORK_PER_ELEMENT, arithmetic);
}

/**
 * Defines `fused(index)`, which does the expression's stores and returns its result, if it has one.
 * One that is folded onto a kernel's output is `emit(index, head)`. With a `region`, the index counts the elements of that.
 * A `vec4` may run past the last element: every buffer is padded to a whole one.
 */
export function defineExpression(
  shader: Shader,
  expression: Expression,
  width: Width,
  region?: StridedLayout,
): void {
  const { terms, stores, result } = expression;
  const typeOf = (term: number, lanes: Width = 1): string => wgslType(terms[term].dtype, lanes);
  const slot = width === 4 ? 'index >> 2u' : 'index';
  const writers = stores.map(({ term, storage }, i) =>
    writing(shader, `store${i}`, { storage, dtype: terms[term].dtype }, width),
  );

  const sources: number[] = [];
  let loading = '';
  let arithmetic = '';
  terms.forEach((term, i) => {
    if (term.kind === 'constant') {
      arithmetic += `let t${i} = ${shader.constant(`constant${i}`, term)};\n`;
    } else if (term.kind === 'apply') {
      const { op, args, dtype } = term;
      const names = args.map((arg) => `t${arg}`);
      const code = scalarCode(shader, op, names, terms[args.at(-1)!].dtype, dtype);
      const rounds = !isBool(dtype) && roundsAtOnce(expression, i) && includeNarrow(shader, dtype);
      arithmetic += `let t${i} = ${rounds ? `round_${dtype}(${code})` : code};\n`;
    } else {
      sources.push(i);
      if (term.kind === 'head') loading += `let t${i} = head;\n`;
      else if (term.kind !== 'previous') loading += sourceCode(shader, `t${i}`, term, width);
      else {
        const store = `store${stores.findIndex(({ storage }) => storage === term.storage)}`;
        loading += `let t${i} = ${loadCode(shader, store, term.dtype, width, slot)};\n`;
      }
    }
  });

  const outputs = [...stores.map(({ term }) => term), ...(result === undefined ? [] : [result])];
  shader.define(`struct Outputs { ${outputs.map((term, i) => `output${i}: ${typeOf(term)}`).join(', ')} }
fn evaluate(${sources.map((term) => `t${term}: ${typeOf(term)}`).join(', ')}) -> Outputs {
${arithmetic}return Outputs(${outputs.map((term) => `t${term}`).join(', ')});
}`);

  const lanes = LANES.slice(0, width);
  const argumentsOf = (lane: number): string[] =>
    sources.map((term) => `t${term}${width === 4 ? `[${lane}]` : ''}`);
  const output = (i: number): string =>
    `${typeOf(outputs[i], width)}(${lanes.map((lane) => `lane${lane}.output${i}`).join()})`;
  const hasHead = terms.some(({ kind }) => kind === 'head');
  const signature = hasHead
    ? `emit(${region ? 'place' : 'index'}: i32, head: ${wgslType('float32', width)})`
    : 'fused(index: i32)';
  if (region) loading = `let index = ${positionCode(shader, 'region', region, 'place')};\n${loading}`;
  shader.define(`fn ${signature} ${result === undefined ? '' : `-> ${typeOf(result, width)}`} {
${loading}${lanes.map((lane) => `let lane${lane} = evaluate(${argumentsOf(lane).join()});`).join('\n')}
${writers.map((store, i) => store(slot, output(i))).join('\n')}
${result === undefined ? '' : `return ${output(stores.length)};`}
}`);
}

function sourceCode(
  shader: Shader,
  name: string,
  term: Term & { kind: 'load' | 'position' },
  width: Width,
): string {
  const { layout, dtype } = term;
  const position = (index: string): string =>
    isDense(layout) ? index : positionCode(shader, name, layout, index);
  const access = width === 1 ? 'single' : quadAccess(layout);
  const positions = (): string =>
    access === 'single' ? position('index') : `vec4i(${position('(index + LANES_OF_QUAD)')})`;
  if (term.kind === 'position') return `let ${name} = ${positions()};\n`;

  const isVector = width === 4 && (access === 'vector' || isDense(layout));
  const load = reading(shader, `${name}_source`, term, isVector ? 4 : 1);
  if (isVector) return `let ${name} = ${load(`${position('index')} >> 2u`)};\n`;
  if (access === 'single') return `let ${name} = ${load(position('index'))};\n`;
  if (access === 'repeated' && !isWide(dtype)) return `let ${name} = vec4(${load(position('index'))});\n`;
  const elements = LANES.map((lane) => load(`${name}_at[${lane}]`));
  return `let ${name}_at = ${positions()};\nlet ${name} = ${wgslType(dtype, 4)}(${elements.join()});\n`;
}
