// Which passes run, and the optimizers that users have registered with gradwire/graph.

import { oneOf, optionsOf } from '../protocol/arguments.js';
import type { DeviceChoice } from '../protocol/devices.js';
import type { Body } from './graph.js';
import { PASS_NAMES, type Passes } from './passes.js';

/** `false` switches every pass off, and an object those that it names. */
export type PassOptions = boolean | Partial<Passes>;

export interface Plugin {
  readonly passes: Partial<Passes>;
  /** Gives a body with the same inputs, and outputs of the same dtypes and shapes. */
  optimize(body: Body, passes: Passes): Body;
}

export const plugins = new Map<DeviceChoice, Plugin>();

/** A pass is off if any of these says so. */
export function passesOf(...choices: readonly (PassOptions | null | undefined)[]): Passes {
  const isOn = (choice: PassOptions | null | undefined, name: keyof Passes): boolean =>
    typeof choice === 'boolean'
      ? choice
      : oneOf(name, optionsOf(choice, PASS_NAMES)[name] ?? true, [true, false]);
  return Object.fromEntries(
    PASS_NAMES.map((name) => [name, choices.every((choice) => isOn(choice, name))]),
  ) as Passes;
}
