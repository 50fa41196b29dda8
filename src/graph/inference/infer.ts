// Infers the dtypes and shapes of a public op's results.
//
// If every size is known, the op itself answers. If not, its shape rule derives the shapes and picks one example of the
// inputs. The op then runs on that example, to give the dtypes and to check all that the rule leaves out. No size of
// the example reaches a result.

import { flatten, type Values } from '../../core/values.js';
import { MAX_RANK, type Spec } from '../../protocol/shape.js';
import { GradwireError, invalid, messageOf } from '../../protocol/status.js';
import type { Attributes } from '../attributes.js';
import { Output } from '../node.js';
import type { Parameter } from '../ops/signatures.js';
import { either, isKnown, showShape, type PartialShape, type PartialSpec } from '../partial-shape.js';
import { Operand, type ChooseRank } from './operand.js';
import { probe, type Apply } from './probe.js';
import { SHAPE_RULES } from './rules/index.js';
import type { Rule } from './rules/rule.js';

/** One node's use of an op. */
export interface Use {
  readonly op: string;
  readonly parameters: readonly Parameter[];
  readonly inputs: readonly Output[];
  /** The inputs and the attributes, by the names of the parameters. */
  readonly args: Attributes;
  readonly apply: Apply;
}

/** Past this many combinations of ranks, the results' ranks are left unknown. */
const MAX_CASES = 1000;

/** For an op that has no rule. It claims nothing, and lets the example have any rank. */
const noRule: Rule = (operands) => {
  for (const operand of operands) operand.shape();
  return [null];
};

/** Every combination of the ranks that a rule asks for, counted up like the digits of a number. */
function* rankCases(): Generator<ChooseRank> {
  const choices: { rank: number; most: number }[] = [];
  do {
    let asked = 0;
    yield (least, most) =>
      (choices[asked++] ??= { rank: Math.min(least, MAX_RANK), most: Math.min(most, MAX_RANK) }).rank;
    while (choices.length > 0 && ++choices.at(-1)!.rank > choices.at(-1)!.most) choices.pop();
  } while (choices.length > 0);
}

/** An operand for each tensor that the op is given, and those among them that stand for the node's inputs. */
function operandsOf({ parameters, args }: Use, chooseRank: ChooseRank): Record<'all' | 'inputs', Operand[]> {
  const [all, inputs]: Operand[][] = [[], []];
  for (const { name, kind } of parameters) {
    if (kind === 'attribute' || args[name] == null) continue;
    for (const given of kind === 'tensor' ? [args[name]] : (args[name] as unknown[])) {
      const isInput = given instanceof Output;
      const operand = new Operand(name, isInput ? given : flatten(given as Values), chooseRank);
      all.push(operand);
      if (isInput) inputs.push(operand);
    }
  }
  return { all, inputs };
}

/** `example` is set if the op threw, and not the rule. */
interface Failure {
  readonly error: unknown;
  readonly example?: readonly Spec[];
}

/** The failure to report. A message about an assumed rank occurs once, and a message about anything else repeats. */
function commonest(failures: readonly Failure[]): Failure {
  const counts = new Map<string, number>();
  const countOf = ({ error }: Failure): number => counts.get(messageOf(error)) ?? 0;
  for (const failure of failures) counts.set(messageOf(failure.error), countOf(failure) + 1);
  return failures.reduce((best, failure) => (countOf(failure) > countOf(best) ? failure : best));
}

function refusal({ op, inputs }: Use, { error, example }: Failure): unknown {
  if (!example || !(error instanceof GradwireError)) return error;
  const [given, tried] = [inputs, example].map((specs) =>
    specs.map(({ shape }) => showShape(shape)).join(', '),
  );
  const message = `${error.message} (the inputs ${given} were checked as ${tried})`;
  if (SHAPE_RULES.has(op)) return new GradwireError(error.code, message);
  return invalid(`${message}. Nothing is inferred for other sizes, so give them with setShape`);
}

export function infer(use: Use): PartialSpec[] {
  const { op, inputs, apply } = use;
  if ((inputs as readonly PartialSpec[]).every(isKnown)) return probe(apply, inputs as readonly Spec[]);
  const rule = SHAPE_RULES.get(op) ?? noRule;
  // As in a call of the op, `null` stands for the default.
  const args = Object.fromEntries(Object.entries(use.args).filter(([, value]) => value !== null));
  const failures: Failure[] = [];
  /** The op's results for the first example that it takes. Only their number and dtypes are used. */
  let checked: Spec[] | undefined;
  /** What holds in every case so far. */
  let shapes: PartialShape[] | undefined;
  let cases = 0;
  for (const chooseRank of rankCases()) {
    if (++cases > MAX_CASES) {
      if (!checked) throw invalid('too many of its inputs have an unknown rank. Give some with setShape');
      shapes = [null];
      break;
    }
    let example: Spec[] | undefined;
    try {
      const operands = operandsOf(use, chooseRank);
      const derived = rule(operands.all, args as never);
      shapes = shapes?.map((shape, i) => either(shape, derived[i])) ?? derived;
      example = operands.inputs.map((operand) => operand.example());
      checked ??= probe(apply, example);
    } catch (error) {
      failures.push({ error, example });
    }
    // No further case can make the answer less certain than this.
    if (checked && shapes!.every((shape) => shape === null)) break;
  }
  if (!checked) throw refusal(use, commonest(failures));
  return checked.map(({ dtype }, i) => ({ dtype, shape: shapes![shapes!.length === 1 ? 0 : i] }));
}
