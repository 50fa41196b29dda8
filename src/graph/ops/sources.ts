// The nodes that have no inputs.

import { dtype, fieldsOf, instance } from '../../protocol/fields.js';
import { invalid } from '../../protocol/status.js';
import { partialShape, showSpec } from '../partial-shape.js';
import { Constant } from './constant.js';
import { checkCount, type Prepare } from './definition.js';

export const sourceOps: Record<string, Prepare> = {
  Placeholder(inputs, attrs) {
    checkCount(inputs, 0);
    const spec = fieldsOf(attrs, { dtype, shape: partialShape });
    const run = (): never => {
      throw invalid(`it must be fed, with ${showSpec(spec)}`);
    };
    return { outputs: [spec], run };
  },

  Const(inputs, attrs) {
    checkCount(inputs, 0);
    const value = fieldsOf(attrs, { value: instance(Constant, 'made by graph.constant') }).value.share();
    return {
      outputs: [value],
      attrs: Object.freeze({ value }),
      run: () => [value.toTensor()],
      dispose: () => value.dispose(),
    };
  },

  /** It only gathers control inputs. */
  NoOp(inputs, attrs) {
    checkCount(inputs, 0);
    fieldsOf(attrs, {});
    return { outputs: [], run: () => [] };
  },
};
