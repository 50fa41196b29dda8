// Reading and assigning variables. Each of these ops gives the values that its variables have after it.

import { withRecorders } from '../../core/dispatch.js';
import { Tensor } from '../../core/tensor.js';
import { assignAll, Variable } from '../../core/variable.js';
import { isBool, promote } from '../../protocol/dtype.js';
import { fieldsOf, instance } from '../../protocol/fields.js';
import { invalid } from '../../protocol/status.js';
import type { Attributes } from '../attributes.js';
import { describe, type Node, type Output } from '../node.js';
import { broadcast, checkSpecs, shapesAgree, showSpec } from '../partial-shape.js';
import { checkCount, type Prepare, type PreparedOp } from './definition.js';

/** The inputs that name a variable, rather than pass its value. Output `i` is the value of variable `i`. */
export const variableInputs = ({ op, inputs, outputs }: Node): Output[] =>
  op !== 'Variable' && Object.hasOwn(variableOps, op) ? inputs.slice(0, outputs.length) : [];

function variablesOf(inputs: readonly Output[], attrs: Attributes): Variable[] {
  fieldsOf(attrs, {});
  return inputs.map(({ node }) => {
    if (node.op === 'Variable') return node.attrs.variable as Variable;
    throw invalid(`it takes a variable, not ${describe(node)}`);
  });
}

const onVariables = (variables: readonly Variable[], update?: (values: Tensor[]) => void): PreparedOp => ({
  outputs: variables,
  usesVariables: true,
  run(inputs) {
    withRecorders([], () => update?.(inputs.slice(variables.length)));
    return variables.map(({ handle }) => new Tensor(handle));
  },
});

const addOrSubtract =
  (method: 'assignAdd' | 'assignSub'): Prepare =>
  (inputs, attrs) => {
    checkCount(inputs, 2);
    const [[variable], delta] = [variablesOf(inputs.slice(0, 1), attrs), inputs[1]];
    const fits =
      !isBool(variable.dtype) &&
      promote(variable.dtype, delta.dtype) === variable.dtype &&
      shapesAgree(broadcast(variable.shape, delta.shape), variable.shape);
    if (!fits) throw invalid(`the variable is ${showSpec(variable)}, but the change is ${showSpec(delta)}`);
    return onVariables([variable], ([value]) => variable[method](value));
  };

export const variableOps: Record<string, Prepare> = {
  Variable(inputs, attrs) {
    checkCount(inputs, 0);
    return onVariables([fieldsOf(attrs, { variable: instance(Variable, 'a Variable') }).variable]);
  },

  /** Reads a variable again, after the control inputs. */
  readVariable(inputs, attrs) {
    checkCount(inputs, 1);
    return onVariables(variablesOf(inputs, attrs));
  },

  /** Takes some variables, then as many values. If any value has failed, all keep their old ones. */
  assign(inputs, attrs) {
    const variables = variablesOf(inputs.slice(0, Math.ceil(inputs.length / 2)), attrs);
    if (variables.length === 0 || new Set(variables).size < variables.length)
      throw invalid('it takes one variable or more, none of them twice');
    checkSpecs('value', inputs.slice(variables.length), variables);
    return onVariables(variables, (values) =>
      assignAll(variables.map((variable, i) => [variable, values[i]])),
    );
  },

  assignAdd: addOrSubtract('assignAdd'),
  assignSub: addOrSubtract('assignSub'),
};
