// The values that a model starts with: its variables, and its constants.

import type { Device } from '../../../core/device.js';
import { checking } from '../../../core/naming-errors.js';
import { upload } from '../../../core/operands.js';
import { onDevice } from '../../../core/placement.js';
import { tidy } from '../../../core/tidy.js';
import type { Flattened } from '../../../core/values.js';
import { Variable } from '../../../core/variable.js';
import { Namer } from '../../../graph/names.js';
import { shapesAgree, showShape } from '../../../graph/partial-shape.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { Loading } from '../../../io/loading.js';
import { sameShape, sizeOf } from '../../../protocol/shape.js';
import { show } from '../../../protocol/status.js';
import type { TensorProto } from '../graph-def.js';
import { partialShape, typeName } from './attributes.js';
import { ConstantReader, specOf, tensorOf } from './constants.js';
import type { ModelFile, Restored } from './model-file.js';
import { isVariable, type Operation } from './operation.js';
import { allSteps, type Schedule } from './schedule.js';

/**
 * The constants that go into whole numbers or conditions without meeting an input's values, as the factor of a resize
 * does. They decide shapes, so they must stay known.
 */
function shapingConstants({ steps, parameters }: Schedule): Set<Operation> {
  const varying = new Set(parameters.flat().map(({ operation }) => operation));
  for (const { operation, inputs } of steps)
    if (!/^(ShapeN?|Size|Rank)$/.test(operation.op) && inputs.some((input) => varying.has(input.operation)))
      varying.add(operation);
  const shaping = new Set<Operation>();
  for (const { operation, inputs } of steps.toReversed()) {
    const { op, attrs } = operation;
    const isWhole = op === 'Cast' && /int|bool/.test(typeName(attrs.get('DstT')?.type));
    const decides = isWhole || /^(Range|Less|Greater|Equal|NotEqual)/.test(op);
    const needed = op === 'ScaleAndTranslate' ? inputs.slice(1) : [];
    const isShaping =
      !varying.has(operation) && !/^(ShapeN?|Size|Rank)$/.test(op) && (decides || shaping.has(operation));
    for (const input of isShaping ? inputs : needed) shaping.add(input.operation);
  }
  return shaping;
}

export class Weights {
  readonly variables = new Map<string, Variable>();
  readonly #sources = new Map<Operation, Variable | Flattened>();
  readonly #namer = new Namer((name) => this.variables.has(name));
  readonly #device: Device | undefined;

  constructor(device: Device | undefined) {
    this.#device = device;
  }

  of(source: Operation): Variable | Flattened {
    return this.#sources.get(source)!;
  }

  /** A model without variables was frozen, so its constants of floats were variables once, and become such again. */
  async read(file: ModelFile, schedule: Schedule, loading: Loading): Promise<void> {
    const operations = new Set(allSteps(schedule).map(({ operation }) => operation));
    const sources = [...operations].filter((each) => each.op === 'Const' || isVariable(each));
    const outermost = new Set(
      sources.some(isVariable) ? [] : schedule.steps.map(({ operation }) => operation),
    );
    const shaping = shapingConstants(schedule);
    const take = (source: Operation, { values, name, trainable = false }: Restored): void => {
      checking(`node ${quoted(source.name)}`, () => checkFits(source, values));
      const { dtype, shape, data } = values;
      const isWeight =
        dtype === 'float32' && shape.length > 0 && data.length === sizeOf(shape) && data.length > 0;
      if (!isVariable(source) && !(isWeight && outermost.has(source) && !shaping.has(source)))
        return void this.#sources.set(source, values);
      const free = this.#namer.unique(
        name ?? source.name.replace(/\/ReadVariableOp(_\d+)?\/resource$/, '$1'),
      );
      const variable = onDevice(this.#device, () =>
        tidy(() => new Variable(upload(values), trainable, free)),
      );
      this.variables.set(free, variable);
      this.#sources.set(source, variable);
    };
    await file.restore(sources, take);

    const [reader, read] = [new ConstantReader(), new Map<TensorProto, Flattened>()];
    for (const source of sources.filter((each) => !this.#sources.has(each))) {
      const values = checking(`node ${quoted(source.name)}`, () => {
        if (isVariable(source))
          throw damaged('it is a variable, and the file has no value for it. Freeze the graph first');
        const tensor = tensorOf(source);
        return read.get(tensor) ?? read.set(tensor, reader.read(tensor)).get(tensor)!;
      });
      // An upload takes the bytes away, and a function's constant is one for all its calls.
      take(source, {
        values:
          source.scope.depth > 0 && outermost.has(source) ? { ...values, data: values.data.slice() } : values,
      });
      await loading.breathe();
    }
    // They came in the order of the file. That of the graph goes from the first layer to the last.
    this.variables.clear();
    for (const source of sources.map((each) => this.of(each)))
      if (source instanceof Variable) this.variables.set(source.name!, source);
  }

  dispose(): void {
    for (const variable of this.variables.values()) variable.dispose();
  }
}

function checkFits(source: Operation, { shape }: Flattened): void {
  const stated = isVariable(source)
    ? partialShape(source.attrs.get('shape')?.shape)
    : specOf(tensorOf(source)).shape;
  if (isVariable(source) ? shapesAgree(stated, shape) : sameShape(stated!, shape)) return;
  throw damaged(`it has the shape ${showShape(stated)}, but its stored value has ${show(shape)}`);
}
