import { checking } from '../../core/naming-errors.js';
import type { Tensor } from '../../index.js';
import { checkFunction, optionsOf } from '../../protocol/arguments.js';
import { registerDevice } from '../custom/registry.js';
import { described, type Aid, type AidOptions } from './aid.js';

export interface OpLoggerOptions extends AidOptions {
  /** Takes each line. The default is `console.log`. */
  readonly log?: (line: string) => void;
}

/** Registers `custom:log`, which logs each primitive and copy, and runs it where its inputs were before. */
export function opLogger(options?: OpLoggerOptions | null): Aid {
  const { name = 'custom:log', log = console.log } = checking('opLogger', () => {
    const checked = optionsOf(options, ['name', 'log']);
    if (checked.log) checkFunction(checked.log);
    return checked;
  });
  return registerDevice<Tensor>(name, {
    copyIn(x) {
      log(`copy in: ${described([x])}`);
      return x;
    },
    copyOut(x) {
      log(`copy out: ${described([x])}`);
      return x;
    },
    execute({ op, primitive, inputs, outputSpecs, run }) {
      log(`${op}: ${primitive}(${described(inputs)}) -> ${described(outputSpecs)}`);
      return run(inputs);
    },
  });
}
