// The base of every layer and model. It finds its variables by looking through its own fields.

import { withRecorders } from '../core/dispatch.js';
import { DISPOSE } from '../core/disposal.js';
import { checking } from '../core/naming-errors.js';
import type { TensorLike } from '../core/operands.js';
import { scoped } from '../core/scope.js';
import type { Tensor } from '../core/tensor.js';
import { dispose, tidy } from '../core/tidy.js';
import { assignAll, Variable } from '../core/variable.js';
import { oneOf, optionsOf } from '../protocol/arguments.js';
import { DTYPE_NAMES, isFloat } from '../protocol/dtype.js';
import { sameShape } from '../protocol/shape.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { castVariable } from './casting.js';
import { ModuleCall } from './module-call.js';
import { convertedFor } from './moving.js';
import { summaryOf } from './summary.js';

export interface CallOptions {
  /** Switches on dropout, and the batch's own statistics in a batch norm. */
  readonly training?: boolean;
}

export interface AssignOptions {
  /** Allows names to be missing on either side. Shapes must still match. */
  readonly partial?: boolean;
}

/** Those that were trainable before `freeze`. Moving statistics never are. */
const frozen = new WeakSet<Variable>();

export const isFrozen = (variable: Variable): boolean => frozen.has(variable) && !variable.trainable;

function entriesOf(value: object): Iterable<readonly [unknown, unknown]> {
  if (value instanceof Module) return value.parts();
  if (value instanceof Map || Array.isArray(value)) return value.entries();
  return Object.getPrototypeOf(value) === Object.prototype ? Object.entries(value) : [];
}

/** Visits each object that can be reached from a module once, by its first path. */
function walk(module: object, visit: (value: object, path: readonly unknown[]) => unknown): void {
  const seen = new Set<object>();
  const enter = (value: unknown, path: readonly unknown[]): void => {
    if (typeof value !== 'object' || value === null || seen.has(value)) return;
    seen.add(value);
    visit(value, path);
    for (const [key, inner] of entriesOf(value)) enter(inner, [...path, key]);
  };
  enter(module, []);
}

/** The fields and entries that hold each variable, which are several for a shared one. All can be written to. */
function placesOfVariables(module: object): Map<Variable, [holder: object, key: unknown][]> {
  const places = new Map<Variable, [object, unknown][]>();
  walk(module, (holder, path) => {
    for (const [key, inner] of entriesOf(holder)) {
      if (!(inner instanceof Variable)) continue;
      if (!(holder instanceof Map || Object.getOwnPropertyDescriptor(holder, key as PropertyKey)?.writable))
        throw invalid(`${show([...path, key].join('.'))} is read-only, so its variable cannot be replaced`);
      places.set(inner, [...(places.get(inner) ?? []), [holder, key]]);
    }
  });
  return places;
}

/**
 * A function with variables. Extend it, keep variables and other modules in fields, and write `forward`.
 * Arrays, Maps and plain objects of them are found too. Training refuses a module that keeps one in a private `#field`.
 */
export abstract class Module<Input = Tensor, Output = Tensor, Options extends CallOptions = CallOptions> {
  /** Runs `forward`, and frees all that it makes but its result. */
  call(x: Input, options?: Options | null): Output {
    const given = options ?? ({} as Options);
    return new ModuleCall(this, x, given).run(() => tidy(() => this.forward(x, given)));
  }

  /** @internal */
  get callOptions(): readonly string[] | undefined {
    return undefined;
  }

  /** Pass `options` on to the modules inside. */
  protected abstract forward(x: Input, options: Options): Output;

  /** @internal What its variables are looked for in, by name. */
  parts(): Iterable<readonly [string, unknown]> {
    return Object.entries(this);
  }

  /** Every variable by its dotted path, trainable or not. One that is shared is listed once, by its first path. */
  parameters(): Record<string, Variable> {
    const found = new Map<string, Variable>();
    walk(this, (value, path) => {
      if (value instanceof Variable && found.size === found.set(path.join('.'), value).size)
        throw invalid(`parameters: two variables have the path ${show(path.join('.'))}`);
    });
    return Object.fromEntries(found);
  }

  /** @internal Every module inside it, by its first path. */
  modules(): Map<string, Module> {
    const found = new Map<string, Module>();
    walk(this, (value, path) => value instanceof Module && found.set(path.join('.'), value));
    return found;
  }

  /** @internal */
  pathOf(inner: object): string | undefined {
    let found: string | undefined;
    walk(this, (value, path) => value === inner && (found = path.join('.')));
    return found;
  }

  /** Gives its variables the values of these names. It lists every mismatch, and then changes nothing. */
  assign(values: Readonly<Record<string, TensorLike>>, options?: AssignOptions | null): void {
    const assignChecked = (): void => {
      const { partial } = optionsOf(options, ['partial']);
      const [variables, given] = [this.parameters(), values].map((named) => new Map(Object.entries(named)));
      const problems: string[] = [];
      const updates: [Variable, Tensor][] = [];
      for (const [name, variable] of variables as Map<string, Variable>) {
        const value = given.has(name)
          ? convertedFor(variable.handle.device, given.get(name)!, variable.dtype)
          : undefined;
        if (value && sameShape(value.shape, variable.shape)) updates.push([variable, value]);
        else if (value)
          problems.push(`"${name}" has shape ${show(variable.shape)}, not ${show(value.shape)}`);
        else if (!partial) problems.push(`"${name}" was not given`);
      }
      for (const name of given.keys())
        if (!partial && !variables.has(name)) problems.push(`"${name}" is not a parameter`);
      if (problems.length > 0)
        throw invalid(`the values do not match, so none was assigned:\n  ${problems.join('\n  ')}`);
      assignAll(updates);
    };
    checking('assign', () => withRecorders([], () => scoped(assignChecked)));
  }

  /**
   * Replaces each float variable with one of this dtype, and frees the old one. Call it before an optimizer or `jit` has
   * seen the variables. Moving statistics stay float32 beside halves.
   */
  cast(dtype: 'float16' | 'bfloat16' | 'float32' | 'float64'): this {
    const replaceAll = (): void => {
      oneOf('the dtype', dtype, DTYPE_NAMES.filter(isFloat));
      const places = placesOfVariables(this);
      for (const variable of Object.values(this.parameters())) {
        const next = tidy(() => castVariable(variable, dtype));
        if (!next) continue;
        if (frozen.has(variable)) frozen.add(next);
        for (const [holder, key] of places.get(variable)!)
          if (holder instanceof Map) holder.set(key, next);
          else Reflect.set(holder, key as PropertyKey, next);
        variable.dispose();
      }
    };
    checking('cast', () => withRecorders([], replaceAll));
    return this;
  }

  /** Keeps optimizers from changing it, from their next step on. */
  freeze(): this {
    for (const variable of Object.values(this.parameters())) {
      if (variable.trainable) frozen.add(variable);
      variable.trainable = false;
    }
    return this;
  }

  /** Undoes `freeze`. */
  unfreeze(): this {
    for (const variable of Object.values(this.parameters()))
      if (frozen.delete(variable)) variable.trainable = true;
    return this;
  }

  /** A table of its parameters, as text. */
  summary(): string {
    return summaryOf(this.parameters());
  }

  /** Frees its variables. */
  dispose(): void {
    dispose(this.parameters());
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

/** A module of the library. It takes plain values too, and its errors start with its name. */
export abstract class Layer<Options extends CallOptions = CallOptions> extends Module<
  TensorLike,
  Tensor,
  Options
> {
  readonly #name: string;

  /** @internal */
  constructor(name: string) {
    super();
    this.#name = name;
  }

  /** @internal */
  override get callOptions(): readonly string[] {
    return ['training'];
  }

  override call(x: TensorLike, options?: Options | null): Tensor {
    try {
      return super.call(x, options);
    } catch (error) {
      // What a user's activation throws stays as it is.
      throw error instanceof GradwireError
        ? new GradwireError(error.code, `${this.#name}: ${error.message}`)
        : error;
    }
  }
}
