// TensorFlow's lists of tensors, in which loops gather their results.

import { asTensor } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import type { PartialShape } from '../../../graph/partial-shape.js';
import { dtypeNamed } from '../../../io/weights/tensorflow/data-types.js';
import { gather, unstack } from '../../../ops/chainable.js';
import { concat, stack } from '../../../ops/joining.js';
import { integerOf } from '../../../protocol/arguments.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { always, type OutputDTypes } from '../../foreign-op.js';
import { listOf, TensorList } from '../../ops/tensor-list.js';
import { knownValues, numberOf, numbersOf, partlyKnown } from '../../shapes/known.js';
import { byAttribute, define, type TfOps } from './definition.js';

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
