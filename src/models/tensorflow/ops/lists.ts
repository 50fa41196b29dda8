// TensorFlow's lists of tensors, in which loops gather their results. A list exists only while a run is traced. The
// graph has no such type, so it passes a float scalar, the list's token, in its place.

import type { Handle } from '../../../core/handle.js';
import { asTensor, checkRank, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import {
  isKnown,
  merge,
  showShape,
  type PartialShape,
  type PartialSpec,
} from '../../../graph/partial-shape.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { expandDims, gather, reshape, sliceUpdate, unstack } from '../../../ops/chainable.js';
import { concat, stack } from '../../../ops/joining.js';
import { integerOf } from '../../../protocol/arguments.js';
import type { DType } from '../../../protocol/dtype.js';
import { whole } from '../../../protocol/fields.js';
import { indicesUpTo, type Spec } from '../../../protocol/shape.js';
import { GradwireError, invalid } from '../../../protocol/status.js';
import { always, type OutputDTypes } from '../../foreign-op.js';
import { knownValues, numberOf, numbersOf, partlyKnown } from '../../shapes/known.js';
import { byAttribute, define, type TfOps } from './definition.js';

const LONGEST = 2 ** 20;

const checkedCount = (name: string, count: number): number => whole(0, LONGEST)(name, count as never);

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

  static behind(x: Tensor): TensorList | undefined {
    return lists.get(x.handle);
  }

  get length(): number {
    return this.#separate?.length ?? this.#joined!.shape[0];
  }

  /** A new scalar from which `TensorList.behind` finds this list. */
  get token(): Tensor {
    const token = constant({ dtype: 'float32', shape: [] }, 0);
    lists.set(token.handle, this);
    return token;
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

function listOf(x: Tensor): TensorList {
  const list = TensorList.behind(x);
  if (list) return list;
  throw invalid(
    'expected a list of tensors. One cannot be fed, and only a tape can differentiate through it',
  );
}

/** A scalar stands for an unknown rank. */
const elementShape = (x: Tensor): PartialShape =>
  x.rank === 0 ? null : partlyKnown(x).map((size) => (size >= 0 ? size : -1));

const made = (dtype: unknown, shape: PartialShape, length: number): Tensor =>
  TensorList.empty(dtypeNamed(dtype), shape, length).token;

const scattered = (list: TensorList, indices: Tensor, items: Tensor): Tensor =>
  list.with(numbersOf('the indices', indices), unstack(items)).token;

function gathered(list: TensorList, indices: Tensor, hint: PartialShape): Tensor {
  const places = knownValues(indices);
  return places?.length
    ? stack(places.map((place) => list.item(place, hint)))
    : gather(list.stacked(hint), indices);
}

const joined = (list: TensorList): Tensor[] => {
  const items = indicesUpTo(list.length).map((place) => list.item(place));
  const lengths = items.map(({ shape }) => shape[0]);
  return [concat(items), asTensor(lengths, 'int32')];
};

const token = always('float32');
const element = byAttribute('element_dtype');
const withLengths =
  (gives: OutputDTypes): OutputDTypes =>
  (dtypes, attrs) => [...gives(dtypes, attrs), 'int64'];
const lengthOf = (x: Tensor): Tensor => asTensor(listOf(x).length, 'int32');

export const listOps: TfOps = {
  TensorListReserve: define(
    2,
    ([shape, length], { element_dtype }) =>
      made(element_dtype, elementShape(shape), numberOf('the length', length)),
    token,
  ),
  EmptyTensorList: define(
    2,
    ([shape], { element_dtype }) => made(element_dtype, elementShape(shape), 0),
    token,
  ),
  TensorListFromTensor: define(2, ([x]) => TensorList.of(x).token, token),
  TensorListScatterV2: define(
    4,
    ([items, indices, , length]) => {
      const reserved = Math.max(numberOf('the length', length), 0);
      return scattered(TensorList.empty(items.dtype, items.shape.slice(1), reserved), indices, items);
    },
    token,
  ),
  TensorListScatterIntoExistingList: define(3, ([list, items, indices]) =>
    scattered(listOf(list), indices, items),
  ),
  TensorListLength: define(1, ([list]) => lengthOf(list), always('int32')),
  TensorListResize: define(2, ([list, length]) => listOf(list).resized(numberOf('the length', length)).token),
  TensorListGetItem: define(
    3,
    ([list, index, shape]) => listOf(list).get(index, elementShape(shape)),
    element,
  ),
  TensorListSetItem: define(
    3,
    ([list, index, item], attrs) =>
      listOf(list).set(index, item, Boolean(attrs.resize_if_index_out_of_bounds)).token,
  ),
  TensorListPushBack: define(2, ([list, item]) => listOf(list).with([listOf(list).length], [item]).token),
  TensorListPopBack: define(
    2,
    ([list, shape]) => {
      const last = integerOf('the length', listOf(list).length, 1) - 1;
      return [listOf(list).resized(last).token, listOf(list).item(last, elementShape(shape))];
    },
    (dtypes, attrs) => ['float32', ...element(dtypes, attrs)],
  ),
  TensorListStack: define(2, ([list, shape]) => listOf(list).stacked(elementShape(shape)), element),
  TensorListGather: define(
    3,
    ([list, indices, shape]) => gathered(listOf(list), indices, elementShape(shape)),
    element,
  ),
  TensorListConcatV2: define(3, ([list]) => joined(listOf(list)), withLengths(element)),

  // TensorFlow 1 passes a handle and a "flow", which orders the reads and writes. Here the flow is the list.
  TensorArrayV3: define(
    1,
    ([length], { dtype, element_shape = null }) =>
      new Array<Tensor>(2).fill(made(dtype, element_shape as PartialShape, numberOf('the length', length))),
    always('float32', 'float32'),
  ),
  TensorArraySizeV3: define(2, ([, flow]) => lengthOf(flow), always('int32')),
  TensorArrayReadV3: define(3, ([, index, flow]) => listOf(flow).get(index), byAttribute('dtype')),
  TensorArrayWriteV3: define(4, ([, index, item, flow]) => listOf(flow).set(index, item, true).token),
  TensorArrayScatterV3: define(4, ([, indices, items, flow]) => scattered(listOf(flow), indices, items)),
  TensorArrayGatherV3: define(
    3,
    ([, indices, flow]) => gathered(listOf(flow), indices, null),
    byAttribute('dtype'),
  ),
  TensorArrayConcatV3: define(2, ([, flow]) => joined(listOf(flow)), withLengths(byAttribute('dtype'))),
};
