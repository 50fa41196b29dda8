// A list of tensors exists only while a run is traced. The graph has no such type, so it passes a scalar, the list's token,
// in its place.

import type { Handle } from '../../core/handle.js';
import { checkRank, constant } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { isKnown, merge, showShape, type PartialShape, type PartialSpec } from '../../graph/partial-shape.js';
import { expandDims, gather, reshape, sliceUpdate, unstack } from '../../ops/chainable.js';
import { stack } from '../../ops/joining.js';
import type { DType } from '../../protocol/dtype.js';
import { whole } from '../../protocol/fields.js';
import { indicesUpTo, type Spec } from '../../protocol/shape.js';
import { GradwireError, invalid } from '../../protocol/status.js';
import { knownValues } from '../shapes/known.js';

const LONGEST = 2 ** 20;

export const checkedCount = (name: string, count: number): number => whole(0, LONGEST)(name, count as never);

const lists = new WeakMap<Handle, TensorList>();

/** An immutable list. Its items are separate tensors while the page knows each index, and otherwise one stacked tensor. */
export class TensorList {
  #separate: readonly (Tensor | undefined)[] | undefined;
  readonly #joined: Tensor | undefined;

  private constructor(
    readonly element: PartialSpec,
    separate: readonly (Tensor | undefined)[] | undefined,
    joined?: Tensor,
  ) {
    this.#separate = separate;
    this.#joined = joined;
  }

  static empty(dtype: DType, shape: PartialShape, length: number): TensorList {
    return new TensorList({ dtype, shape }, Array.from({ length: checkedCount('the length', length) }));
  }

  static of(joined: Tensor): TensorList {
    const [length, ...shape] = checkRank('the items', joined, 1, Infinity).shape;
    checkedCount('the length', length);
    return new TensorList({ dtype: joined.dtype, shape }, undefined, joined);
  }

  static ofItems(element: PartialSpec, items: readonly (Tensor | undefined)[]): TensorList {
    checkedCount('the length', items.length);
    return new TensorList(element, items);
  }

  static behind(x: Tensor): TensorList | undefined {
    return lists.get(x.handle);
  }

  get length(): number {
    return this.#separate?.length ?? this.#joined!.shape[0];
  }

  /** A new scalar from which `TensorList.behind` finds this list. */
  get token(): Tensor {
    return this.tokenOf('float32');
  }

  tokenOf(dtype: DType): Tensor {
    const token = constant({ dtype, shape: [] }, 0);
    lists.set(token.handle, this);
    return token;
  }

  /** The stacked tensor, or the items, whichever it holds. */
  get contents(): Tensor | readonly (Tensor | undefined)[] {
    return this.#joined ?? this.#items;
  }

  /** An item that was never set is zeros. */
  stacked(hint: PartialShape = null): Tensor {
    if (this.#joined) return this.#joined;
    if (this.#items.some(Boolean)) return stack(this.#items.map((item) => item ?? this.#zeros(hint)));
    // For an empty list, an unknown size of the items is taken to be 0.
    const shape = this.length > 0 ? hint : merge(this.element.shape, hint)?.map((size) => Math.max(size, 0));
    const spec = this.#specWith(shape ?? null);
    return constant({ dtype: spec.dtype, shape: [this.length, ...spec.shape] }, 0);
  }

  item(place: number, hint: PartialShape = null): Tensor {
    if (place >= 0 && place < this.length) return this.#items[place] ?? this.#zeros(hint);
    throw new GradwireError('OUT_OF_RANGE', `there is no item ${place} in a list of ${this.length}`);
  }

  get(index: Tensor, hint: PartialShape = null): Tensor {
    const place = knownValues(index);
    return place ? this.item(place[0], hint) : gather(this.stacked(hint), reshape(index, []));
  }

  set(index: Tensor, item: Tensor, mayGrow: boolean): TensorList {
    const place = knownValues(index);
    if (!place) return TensorList.of(sliceUpdate(this.stacked(item.shape), expandDims(item), [index]));
    if (!mayGrow) this.item(place[0], item.shape);
    return this.with(place, [item]);
  }

  /** A copy with these items at these indices, which is longer if need be. */
  with(places: readonly number[], items: readonly Tensor[]): TensorList {
    const all = [...this.#items];
    places.forEach((place, i) => (all[checkedCount('the index', place)] = items[i]));
    return new TensorList({ dtype: this.element.dtype, shape: items[0]?.shape ?? this.element.shape }, [
      ...all,
    ]);
  }

  resized(length: number): TensorList {
    const places = indicesUpTo(checkedCount('the length', length));
    return new TensorList(
      this.element,
      places.map((place) => this.#items[place]),
    );
  }

  get #items(): readonly (Tensor | undefined)[] {
    // Items that were unstacked inside a branch or a loop were disposed when its trace ended.
    if (this.#joined && this.#separate?.[0]?.isDisposed) this.#separate = undefined;
    return (this.#separate ??= unstack(this.#joined!));
  }

  #specWith(hint: PartialShape): Spec {
    const spec = { dtype: this.element.dtype, shape: merge(this.element.shape, hint) };
    if (isKnown(spec)) return spec;
    throw invalid(`an item that was never set has the shape ${showShape(spec.shape)}`);
  }

  #zeros(hint: PartialShape): Tensor {
    return constant(this.#specWith(hint), 0);
  }
}

export function listOf(x: Tensor): TensorList {
  const list = TensorList.behind(x);
  if (list) return list;
  throw invalid(
    'expected a list of tensors. One cannot be fed, and only a tape can differentiate through it',
  );
}
