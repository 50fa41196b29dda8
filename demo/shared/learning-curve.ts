// A live plot of one measure by epoch: a line for training, and points for the test set.

import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';

export interface CurveOptions {
  readonly epochs: number;
  /** The top of the vertical axis, which grows if a value passes it. */
  readonly top: number;
  readonly formatTick: (value: number) => string;
}

/** uPlot calls it at each draw, so the plot follows the colour scheme. */
const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function optionsFor(
  { top, formatTick }: CurveOptions,
  epochs: () => number,
): Omit<uPlot.Options, 'width' | 'height'> {
  const font = `12px ${getComputedStyle(document.body).fontFamily}`;
  const axis: uPlot.Axis = {
    font,
    stroke: colour('muted'),
    grid: { stroke: colour('line'), width: 1 },
    ticks: { show: false },
  };
  return {
    padding: [8, 8, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: () => [0, epochs()] },
      y: { range: (_plot, _least, most) => [0, Math.max(top, most ?? 0)] },
    },
    axes: [
      {
        ...axis,
        size: 22,
        incrs: [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500],
        label: 'Epoch',
        labelFont: font,
        labelSize: 16,
      },
      { ...axis, size: 44, space: 28, values: (_plot, ticks) => ticks.map(formatTick) },
    ],
    series: [
      {},
      { stroke: colour('accent'), width: 1.5, points: { show: false } },
      {
        stroke: colour('second'),
        width: 1.5,
        spanGaps: true,
        points: { show: true, size: 7, fill: colour('second') },
      },
    ],
  };
}

export class LearningCurve {
  readonly #plot: uPlot;
  #epochs: number;
  #columns: [epochs: number[], training: number[], test: (number | null)[]] = [[], [], []];

  constructor(container: HTMLElement, options: CurveOptions) {
    const size = (): { width: number; height: number } => ({
      width: container.clientWidth,
      height: container.clientHeight,
    });
    this.#epochs = options.epochs;
    this.#plot = new uPlot(
      { ...optionsFor(options, () => this.#epochs), ...size() },
      this.#columns,
      container,
    );
    new ResizeObserver(() => this.#plot.setSize(size())).observe(container);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.#plot.redraw());
  }

  add(epochs: number, training: number, test: number | undefined): void {
    this.#columns[0].push(epochs);
    this.#columns[1].push(training);
    this.#columns[2].push(test ?? null);
    this.#plot.setData(this.#columns);
  }

  clear(epochs = this.#epochs): void {
    this.#epochs = epochs;
    this.#columns = [[], [], []];
    this.#plot.setData(this.#columns);
  }
}
