// What the page says of a model before it runs, and the inputs that the visitor may change.

import type { Model } from 'gradwire/io';
import { byId, createElement, setText, tableRow } from '../../shared/dom.js';
import { nameOfFolder, sizeOfFolder, type Folder } from '../../shared/file-drop.js';
import { formatCount, formatFigure } from '../../shared/format.js';
import { usualShape, type InputPlan } from '../inputs.js';
import { saved } from './saved.js';

/** What the visitor has typed for each input, by its name. */
type Typed = Record<string, { shape?: string; value?: string } | undefined>;

const typed = (): Typed => saved.json<Typed>('inputs') ?? {};

export const formatShape = (shape: readonly number[] | null): string =>
  shape ? `[${shape.map((size) => (size < 0 ? '?' : size)).join(', ')}]` : '(no shape is stated)';

function fieldFor(name: string, part: 'shape' | 'value', placeholder: string): HTMLElement {
  const value = typed()[name]?.[part] ?? '';
  const field = createElement('input', {
    type: 'text',
    value,
    placeholder,
    ariaLabel: `The ${part} of ${name}`,
  });
  field.oninput = () =>
    saved.setJson('inputs', { ...typed(), [name]: { ...typed()[name], [part]: field.value } });
  return field;
}

export function describe(model: Model, folder: Folder): void {
  const weights = Object.values(model.variables).reduce((sum, { size }) => sum + size, 0);
  setText('model-name', nameOfFolder(folder));
  setText('size', `${formatFigure(sizeOfFolder(folder) / 1e6)} MB`);
  setText('weights', formatCount(weights));
  setText('nodes', formatCount(model.graph.nodes.length));
  const inputs = Object.entries(model.inputs).map(([name, { dtype, shape }]) =>
    tableRow(
      name,
      `${dtype} ${formatShape(shape)}`,
      fieldFor(name, 'shape', usualShape(dtype, shape ?? []).join(', ')),
      fieldFor(name, 'value', 'random'),
    ),
  );
  byId('inputs').replaceChildren(...inputs);
  const outputs = Object.entries(model.outputs).map(([name, { dtype, shape }]) =>
    tableRow(name, `${dtype} ${formatShape(shape)}`),
  );
  byId('outputs').replaceChildren(...outputs);
}

export function plansFor(model: Model): InputPlan[] {
  return Object.entries(model.inputs).map(([name, { dtype, shape }]) => {
    const [sizes, value] = (['shape', 'value'] as const).map((part) => typed()[name]?.[part]?.trim());
    if (sizes && !/^[[(]?[\d\s,x×]*[\])]?$/.test(sizes))
      throw new Error(`The shape of “${name}” must be whole numbers, such as 1, 3, 224, 224.`);
    if (value && Number.isNaN(Number(value))) throw new Error(`The value of “${name}” must be a number.`);
    const chosen = sizes ? (sizes.match(/\d+/g) ?? []).map(Number) : usualShape(dtype, shape ?? []);
    return { name, dtype, shape: chosen, value: value ? Number(value) : undefined };
  });
}

/** The error for a model that needs more than Gradwire has ends in a list, which is easier to read as one. */
export function showRefusal(name: string, { message }: Error): void {
  const missing = /does not support: (.*?)(\. Supply .*)?$/s.exec(message)?.[1].split(', ') ?? [];
  const cause = missing.length > 0 ? 'It needs what Gradwire does not have yet:' : message;
  setText('refusal-title', `${name} was not opened`);
  setText('refusal-cause', cause);
  byId('missing').replaceChildren(...missing.map((each) => createElement('li', {}, each)));
  byId('refusal').hidden = false;
  byId('refusal').scrollIntoView({ block: 'nearest' });
}
