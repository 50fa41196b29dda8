// Wires the search to the page.

import { announce, byId, createElement, setText } from '../../shared/dom.js';
import { Saved } from '../../shared/saved.js';
import { describeUnavailable, mountShell, showFailure, startChosenDevice } from '../../shared/shell.js';
import { drawField } from '../field.js';
import fieldSource from '../field.ts?raw';
import physicsSource from '../physics.ts?raw';
import plannerSource from '../planner.ts?raw';
import { Search, type Flight, type Progress } from '../search.js';
import type { Point } from '../world.js';
import { Scene } from './scene.js';
import { Target } from './target.js';

mountShell({
  example: 'simulation',
  sources: { 'physics.ts': physicsSource, 'planner.ts': plannerSource, 'field.ts': fieldSource },
});

const saved = new Saved('simulation');
const scene = new Scene(byId('routes'));
const target = new Target(byId('map'), byId('target'), saved.json<Point>('target') ?? [1.3, 0.17]);
const [flyButton, saveButton, startOverButton] = ['fly', 'save', 'start-over'].map(byId<HTMLButtonElement>);

function showSearching(): void {
  announce('status', 'Descending…');
  flyButton.disabled = saveButton.disabled = true;
}

function saveThrusts({ thrusts }: Flight): void {
  const rows = ['step,thrust_x,thrust_y', ...thrusts.map((thrust, step) => [step, ...thrust].join())];
  const href = `data:text/csv,${encodeURIComponent(`${rows.join('\n')}\n`)}`;
  createElement('a', { href, download: 'thrusts.csv' }).click();
}

function showProgress(progress: Progress): void {
  const { best, isDone, steps, seconds, traces } = progress;
  scene.show(progress);
  setText('miss', best.miss.toFixed(4));
  setText('final-speed', best.speed.toFixed(3));
  setText('fuel', best.fuel.toFixed(1));
  setText('steps', String(steps));
  setText('time', `${seconds.toFixed(2)} s`);
  setText('traces', String(traces));
  if (!isDone) return;
  announce('status', 'Route found');
  saveButton.onclick = () => saveThrusts(best);
  flyButton.disabled = saveButton.disabled = false;
}

async function run(): Promise<void> {
  await drawField(byId('field'));
  const search = new Search(target.position);
  target.onMove = (position) => {
    saved.setJson('target', position);
    search.aim(position);
    showSearching();
  };
  startOverButton.onclick = () => {
    search.startOver();
    showSearching();
  };
  flyButton.onclick = () => scene.launch();
  startOverButton.disabled = false;
  showSearching();
  await search.run(showProgress);
}

function stop(title: string, error: unknown): void {
  target.onMove = undefined;
  startOverButton.disabled = true;
  announce('status', 'Stopped');
  showFailure(title, error);
}

startChosenDevice().then(
  () => run().catch((error) => stop('The simulation stopped. Reload the page to start it again', error)),
  (error) => stop(describeUnavailable(), error),
);
