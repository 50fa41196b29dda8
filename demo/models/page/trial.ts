// One run of a model on the page: its outputs, the gradient over the picture, and its time on each device.

import * as gw from 'gradwire';
import { loadModel, type Model } from 'gradwire/io';
import { describeDevice } from '../../shared/describe-device.js';
import { byId, createElement, onPress, setText, tableRow } from '../../shared/dom.js';
import type { Folder } from '../../shared/file-drop.js';
import { formatFigure } from '../../shared/format.js';
import {
  channelAxisOf,
  filled,
  inputOf,
  isFloat,
  pixelsFor,
  type InputPlan,
  type Scaling,
} from '../inputs.js';
import { run, summarize, timeOf, type Summary, type Tensors } from '../running.js';
import { saliency } from '../saliency.js';
import { formatShape, plansFor } from './description.js';

export interface Setting {
  readonly picture: ImageBitmap | undefined;
  readonly scaling: Scaling;
  /** Names the values of an output, where they are known. */
  readonly labels: readonly string[];
}

async function infoOf(device: gw.DeviceName): Promise<gw.DeviceInfo> {
  const live = (await gw.listDevices()).find((each) => each.device === device)?.info;
  return live ?? gw.createDevice(device);
}

/** A load takes its device as it starts, and `withDevice` refuses a bare promise. */
const loadOn = (device: gw.DeviceName, folder: Folder, signal: AbortSignal): Promise<Model> =>
  gw.withDevice(device, () => [loadModel(folder, { signal })])[0];

export class Trial {
  readonly #model: Model;
  readonly #setting: Setting;
  readonly #plans: InputPlan[];
  /** The input that takes the picture. */
  readonly #image: InputPlan | undefined;

  constructor(model: Model, setting: Setting) {
    [this.#model, this.#setting, this.#plans] = [model, setting, plansFor(model)];
    this.#image =
      setting.picture &&
      this.#plans.find(({ shape, value }) => value === undefined && channelAxisOf(shape) !== undefined);
  }

  /** `explain` is given the work for a value that the visitor picks. */
  async show(signal: AbortSignal, explain: (work: () => Promise<void>) => void): Promise<void> {
    byId('values').replaceChildren();
    byId('pictures').hidden = true;
    setText('ran-on', this.#image ? 'On the picture' : 'On random input');
    const summaries = await this.#summaries(signal).catch(({ message }: Error) => {
      throw new Error(`The model did not run. Check the shapes and values of its inputs. ${message}`);
    });
    const buttons = summaries.map((summary) => this.#showOutput(summary, explain));
    if (!this.#image) return;
    const { picture } = this.#setting;
    for (const canvas of ['picture', 'under'].map(byId<HTMLCanvasElement>))
      Object.assign(canvas, { width: picture!.width, height: picture!.height })
        .getContext('2d')!
        .drawImage(picture!, 0, 0);
    byId('pictures').hidden = false;
    const first = summaries.findIndex(
      ({ name, largest }) => largest.length > 0 && isFloat(this.#model.outputs[name].dtype),
    );
    if (first >= 0)
      await this.#explain(summaries[first].name, summaries[first].largest[0][0], buttons[first][0]);
    else this.#showNoGradient('no output is a float');
  }

  /** The other device gets a copy of the model for as long as it is timed. */
  async showTimes(folder: Folder, signal: AbortSignal): Promise<void> {
    const { device: own } = await gw.init();
    byId('times').replaceChildren();
    for (const device of own === 'cpu' ? (['cpu', 'webgpu'] as const) : (['webgpu', 'cpu'] as const)) {
      const row = tableRow(device === 'cpu' ? 'The CPU' : 'WebGPU', 'Timing…');
      byId('times').append(row);
      let [model, inputs]: [Model?, Tensors?] = [];
      try {
        const info = await infoOf(device);
        row.firstElementChild!.textContent = describeDevice(info).replace(/^t/, 'T');
        model = device === own ? this.#model : await loadOn(device, folder, signal);
        inputs = gw.withDevice(device, () => gw.tidy(() => this.#inputs()));
        row.lastElementChild!.textContent = `${formatFigure(await timeOf(model, inputs, signal))} ms`;
      } catch (error) {
        row.lastElementChild!.textContent = signal.aborted ? 'Stopped' : (error as Error).message;
        if (signal.aborted) return;
      } finally {
        gw.dispose([inputs, model !== this.#model && model]);
      }
    }
  }

  async #summaries(signal: AbortSignal): Promise<Summary[]> {
    const inputs = gw.tidy(() => this.#inputs());
    const outputs = await run(this.#model, inputs, signal).finally(() => gw.dispose(inputs));
    const summaries = Object.entries(outputs).map(([name, output]) => summarize(name, output));
    return Promise.all(summaries).finally(() => gw.dispose(outputs));
  }

  #inputs(pixels = this.#image && pixelsFor(this.#setting.picture!, this.#image)): Tensors {
    const inputFor = (plan: InputPlan): gw.Tensor =>
      plan === this.#image ? inputOf(pixels!, plan, this.#setting.scaling) : filled(plan);
    return Object.fromEntries(this.#plans.map((plan) => [plan.name, inputFor(plan)]));
  }

  #labelOf(index: number): string {
    return this.#setting.labels[index] ?? `#${index}`;
  }

  #showOutput(
    { name, shape, largest }: Summary,
    explain: (work: () => Promise<void>) => void,
  ): HTMLElement[] {
    const isExplained = this.#image && isFloat(this.#model.outputs[name].dtype);
    const items = largest.map(([index, value]) => {
      const text = `${this.#labelOf(index)}: ${value.toLocaleString('en', { maximumFractionDigits: 3 })}`;
      if (!isExplained) return createElement('span', {}, text);
      const button = createElement('button', { type: 'button', ariaPressed: 'false' }, text);
      onPress(button, () => explain(() => this.#explain(name, index, button)));
      return button;
    });
    const heading = createElement(
      'p',
      { className: 'hint' },
      `${name} ${formatShape(shape)}: ${items.length > 0 ? 'its largest values' : 'empty'}`,
    );
    byId('values').append(
      createElement('li', {}, heading, createElement('div', { className: 'row' }, ...items)),
    );
    return items;
  }

  async #explain(output: string, index: number, button: HTMLElement): Promise<void> {
    for (const each of byId('values').querySelectorAll('button')) each.ariaPressed = String(each === button);
    if (!isFloat(this.#image!.dtype)) return this.#showNoGradient('the model takes whole numbers');
    const scoreOf = (pixels: gw.Tensor): gw.Tensor => {
      const values = this.#model.run(this.#inputs(pixels), { outputs: [output] })[output];
      return values.flatten().gather([index]).toFloat().sum();
    };
    let overlay: gw.Tensor | undefined;
    try {
      overlay = gw.tidy(() => saliency(scoreOf, pixelsFor(this.#setting.picture!, this.#image!)));
      await gw.browser.draw(overlay, byId<HTMLCanvasElement>('gradient'));
      byId('gradient').hidden = false;
      setText('gradient-caption', `The gradient of ${this.#labelOf(index)}. Yellow pixels change it most.`);
    } catch (error) {
      const { message } = error as Error;
      this.#showNoGradient(
        /runAsync/.test(message) ? 'the size of an output depends on the picture' : message,
      );
    } finally {
      overlay?.dispose();
    }
  }

  #showNoGradient(cause: string): void {
    byId('gradient').hidden = true;
    setText('gradient-caption', `There is no gradient: ${cause}.`);
  }
}
