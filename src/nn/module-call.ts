// The calls of modules that are under way, which give an error its layer's path and tell a misspelt option from one passed on.

import { callSite } from '../core/call-site.js';
import type { Device } from '../core/device.js';
import { context, withContext } from '../core/dispatch.js';
import { placement } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { tracing } from '../core/tracing.js';
import type { Variable } from '../core/variable.js';
import { watchers } from '../core/watchers.js';
import { oneOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';

/** What this file needs of a module. */
export interface Callee {
  /** The options that it takes. A module of the user's has no such list. */
  readonly callOptions: readonly string[] | undefined;
  call(x: never, options?: never): unknown;
  parameters(): Record<string, Variable>;
  /** The dotted path of a module among its fields. */
  pathOf(inner: Callee): string | undefined;
}

/** Looking through a module's fields is too slow to do at each call. */
const paths = new WeakMap<Callee, { readonly outer: WeakRef<Callee>; readonly path: string }>();

export class ModuleCall {
  readonly outer = currentCall();

  constructor(
    readonly module: Callee,
    readonly input: unknown,
    readonly options: object,
  ) {}

  /** Within the outermost module, which itself has an empty path. */
  get path(): string {
    const { outer, module } = this;
    if (!outer) return '';
    if (paths.get(module)?.outer.deref() !== outer.module) {
      const path = outer.module.pathOf(module) ?? `(${module.constructor.name})`;
      paths.set(module, { outer: new WeakRef(outer.module), path });
    }
    return [outer.path, paths.get(module)!.path].filter(Boolean).join('.');
  }

  /** Whether a module around this one was given the option, and so may pass it on to layers that have no use for it. */
  inherits(name: string): boolean {
    return this.outer !== undefined && (name in this.outer.options || this.outer.inherits(name));
  }

  get #device(): Device | undefined {
    return placement.device ?? (this.input as Partial<Tensor> | undefined)?.placement;
  }

  run<T>(work: () => T): T {
    const { module, options, outer } = this;
    const known = module.callOptions;
    if (known) {
      if (typeof options !== 'object') throw invalid(`the options must be an object, not ${show(options)}`);
      for (const [name, value] of Object.entries(options))
        if (value != null && !known.includes(name) && !this.inherits(name)) oneOf('an option', name, known);
    }
    // The ops of a layer of the library are put down to the line that called it.
    const wantsSite = known && (tracing.current || watchers.callSites?.tracks(this.#device));
    const inherited = !outer || outer.module.callOptions ? context.caller : undefined;
    const caller = wantsSite ? (inherited ?? callSite(module.call)) : undefined;
    return withContext('caller', caller, () => withContext('layer', this, work));
  }
}

export const currentCall = (): ModuleCall | undefined => context.layer as ModuleCall | undefined;
