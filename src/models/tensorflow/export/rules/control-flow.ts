import type { RoutineOp } from '../../../../protocol/primitives/routines.js';
import type { Block, Value } from '../block.js';
import { addScan, addWhile } from './loops.js';
import { drawsAt, drawsOfTurn } from './random.js';
import type { Rules } from './rule.js';

export const controlFlowRules: Rules<RoutineOp> = {
  Call: (inputs, { block, draws, translate }, { routines, stream }) =>
    translate(block, routines[0], inputs, drawsAt(block, draws, stream)),

  Cond([predicate, ...inputs], { block, draws, outputs, translate }, { routines, stream }) {
    const start = drawsAt(block, draws, stream);
    const [then_branch, else_branch] = routines.map((routine) =>
      block.nested([], (own) => translate(own, routine, inputs, start).map((x) => own.op('Identity', [x]))),
    );
    const attrs = { Tout: { types: outputs.map(({ dtype }) => dtype) } };
    const branch = block.add('If', [block.op('Reshape', [predicate, []]), []], attrs);
    return Object.assign(branch, { blocks: { then_branch, else_branch } }).outputs;
  },

  While(inputs, { block, draws, translate }, { routines, carried, stream }) {
    const start = drawsAt(block, draws, stream);
    const [test, step] = routines.map(
      (routine) => (own: Block, state: Value[], turn: Value) =>
        translate(own, routine, [...state, ...inputs.slice(carried)], drawsOfTurn(own, start, turn)),
    );
    return addWhile(block, inputs.slice(0, carried), (...args) => test(...args)[0], step);
  },

  Scan(inputs, { block, draws, translate }, attrs) {
    const { routines, carried, sliced, length, reverse, stream } = attrs;
    const { key, call } = drawsAt(block, draws, stream);
    const [initial, xs] = [inputs.slice(0, carried), inputs.slice(carried, carried + sliced)];
    const options = { initial, xs, length, reverse, stacked: routines[0].results.slice(carried) };
    return addScan(block, options, (own, args, index) => {
      const ofTurn = { key, call: own.op('AddV2', [call, own.op('Mul', [index, attrs.draws])]) };
      return translate(own, routines[0], [...args, ...inputs.slice(carried + sliced)], ofTurn);
    });
  },
};
