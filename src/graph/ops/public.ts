// Nodes that name a public op. They call it, so they work at any size.

import { draws } from '../../core/draws.js';
import { leavesOf } from '../../core/nested.js';
import type { Tensor } from '../../core/tensor.js';
import * as linalg from '../../linalg/index.js';
import { basicLSTMCell } from '../../ops/cells.js';
import * as chainable from '../../ops/chainable.js';
import { eye, fill, linspace, ones, range, shape, zeros } from '../../ops/creation.js';
import { randomGamma, randomPermutation } from '../../ops/distributions.js';
import { einsum } from '../../ops/einsum.js';
import { broadcastArgs, ensureShape, movingAverage } from '../../ops/helpers.js';
import * as image from '../../ops/image.js';
import { addN, concat, identityN, meshgrid, stack } from '../../ops/joining.js';
import * as losses from '../../ops/losses.js';
import {
  randomKey,
  randomNormal,
  randomStandardNormal,
  randomUniform,
  randomUniformInt,
  splitKey,
  truncatedNormal,
} from '../../ops/random.js';
import { rope } from '../../ops/rope.js';
import { sampleLogits } from '../../ops/sample-logits.js';
import { where } from '../../ops/selection.js';
import * as signal from '../../ops/signal.js';
import * as spectral from '../../ops/spectral.js';
import { checkFieldNames } from '../../protocol/fields.js';
import { invalid, show } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import { frozenCopy, isLiteral, type Attributes } from '../attributes.js';
import { infer } from '../inference/infer.js';
import type { Output } from '../node.js';
import type { Constant } from './constant.js';
import { isNumber, outputsOnly, type Definition, type Input } from './definition.js';
import { signatureOf, type Parameter, type Signature } from './signatures.js';

type Op = (...args: unknown[]) => unknown;

const withPrefix = (prefix: string, ops: object): [string, Op][] =>
  Object.entries(ops).map(([name, op]) => [prefix + name, op as Op]);

/** A graph holds no devices and never waits, so a node cannot name `to` or an asynchronous op. `index` has no fixed arguments. */
export const PUBLIC_OPS: ReadonlyMap<string, Op> = new Map(
  [
    ...withPrefix('', chainable),
    ...withPrefix('', { eye, fill, linspace, ones, range, shape, zeros }),
    ...withPrefix('', { einsum, addN, concat, identityN, meshgrid, stack, where }),
    ...withPrefix('', {
      randomNormal,
      randomStandardNormal,
      randomUniform,
      randomUniformInt,
      truncatedNormal,
    }),
    ...withPrefix('', { randomGamma, randomKey, randomPermutation, splitKey, sampleLogits }),
    ...withPrefix('', { basicLSTMCell, broadcastArgs, ensureShape, movingAverage, rope }),
    ...withPrefix('image.', image),
    ...withPrefix('linalg.', linalg),
    ...withPrefix('losses.', losses),
    ...withPrefix('signal.', signal),
    ...withPrefix('spectral.', spectral),
  ].filter(([name]) => name !== 'to' && name !== 'index' && !name.endsWith('Async')),
);

const takesSeveral = ({ kind }: Parameter): boolean => kind === 'list' || kind === 'rest';

/** Each argument by its name. The inputs fill, in order, the tensor parameters that no attribute names. */
function argumentsOf({ parameters }: Signature, inputs: readonly unknown[], attrs: Attributes): Attributes {
  const args = { ...attrs };
  let used = 0;
  for (const parameter of parameters) {
    const { name, kind, isOptional } = parameter;
    if (kind === 'attribute' || name in attrs) continue;
    if (takesSeveral(parameter)) [args[name], used] = [inputs.slice(used), inputs.length];
    else if (used < inputs.length) args[name] = inputs[used++];
    else if (!isOptional) throw invalid(`it needs ${name}, as an input or as an attribute`);
  }
  if (used < inputs.length)
    throw invalid(`the number of inputs must be at most ${used}, not ${inputs.length}`);
  return args;
}

function call(op: Op, { parameters }: Signature, args: Attributes): Tensor[] {
  const options = parameters.filter(({ isOption }) => isOption).map(({ name }) => [name, args[name]]);
  const list = parameters
    .filter(({ isOption }) => !isOption)
    .flatMap(({ name, kind }) => (kind === 'rest' ? (args[name] as unknown[]) : [args[name]]));
  if (options.length > 0) list.push(Object.fromEntries(options));
  return leavesOf(op(...list)) as Tensor[];
}

/** Runs `work` with the random stream at `base`, and then puts the stream back. */
export function drawingFrom<T>(base: Stream, work: () => T): T {
  const outer = draws.stream;
  draws.stream = { ...base };
  try {
    return work();
  } finally {
    draws.stream = outer;
  }
}

function valuesOf({ name, node }: Output, parameter: string): unknown {
  const values = node.op === 'Const' ? (node.attrs.value as Constant).values : undefined;
  if (values !== undefined) return values;
  throw invalid(
    `${parameter} must be an attribute or a constant of plain values, not the input ${show(name)}`,
  );
}

/** Moves some inputs to the attributes: any number, and a constant that follows the op's tensors, such as a shape. */
function bind(
  { parameters }: Signature,
  given: readonly Input[],
  attrs: Attributes,
): ReturnType<Definition['bind']> {
  if (parameters.some(takesSeveral)) return { inputs: outputsOnly(given), attrs };
  const open = parameters.filter(({ name }) => !(name in attrs));
  const places = open.toSorted((a, b) => Number(a.kind === 'attribute') - Number(b.kind === 'attribute'));
  if (given.length > places.length)
    throw invalid(`the number of inputs must be at most ${places.length}, not ${given.length}`);
  const [inputs, all]: [Output[], Record<string, unknown>] = [[], { ...attrs }];
  given.forEach((input, i) => {
    const { name, kind } = places[i];
    if (isNumber(input)) all[name] = input;
    else if (kind === 'attribute') all[name] = valuesOf(input, name);
    else inputs.push(input);
  });
  return { inputs, attrs: frozenCopy(all) };
}

export function publicOp(name: string, op: Op): Definition {
  const signature = signatureOf(name);
  const names = signature.parameters.filter((each) => !takesSeveral(each)).map((each) => each.name);
  const isRandom = signature.parameters.some((each) => each.name === 'seed' && each.kind === 'attribute');
  return {
    bind: (inputs, attrs) => bind(signature, inputs, attrs),
    prepare(inputs, attrs) {
      checkFieldNames(attrs, names);
      const odd = Object.keys(attrs).find((key) => !isLiteral(attrs[key]));
      if (odd) throw invalid(`the attribute ${odd} must be plain data, not ${show(attrs[odd])}`);
      const apply = (tensors: readonly Tensor[]): Tensor[] =>
        call(op, signature, argumentsOf(signature, tensors, attrs));
      const args = argumentsOf(signature, inputs, attrs);
      return {
        outputs: infer({ op: name, parameters: signature.parameters, inputs, args, apply }),
        draws: isRandom ? 1 : 0,
        run: (tensors, base) => (isRandom ? drawingFrom(base, () => apply(tensors)) : apply(tensors)),
      };
    },
  };
}
