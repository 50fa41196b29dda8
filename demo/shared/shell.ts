// What surrounds every example. A page has a <header> and a <main>, and calls `mountShell` once.

import * as gw from 'gradwire';
import { createDeviceMenu, deviceLine } from './device.js';
import { createElement } from './dom.js';
import { createEnginePanel } from './engine-panel.js';
import { failureBox, showFailure } from './failure.js';
import { createFrameMeter } from './frame-meter.js';
import logoUrl from './logo.svg';
import { createNavigation, type Example } from './navigation.js';
import { saveNote } from './saved.js';
import { createSourcePanel } from './source-panel.js';

export { describeUnavailable, startChosenDevice } from './device.js';
export { clearFailure, showFailure } from './failure.js';

export interface ShellOptions {
  readonly example: Example;
  /** Each file's name and text, from `import text from './model.ts?raw'`. */
  readonly sources: Readonly<Record<string, string>>;
  /** Puts the saved work on the chosen device, when that has changed or the engine was lost. By default the page reloads. */
  readonly reopen?: () => void;
  /** Whether a `fit` is running, which brings its tensors back by itself. */
  readonly isFitting?: () => boolean;
}

/** Opening the work may itself be what ends the engine, so a second loss this soon is only reported. */
const SHORTEST_LIFE_MS = 3000;

function reopenAfterLoss(reopen: () => void, isFitting?: () => boolean): void {
  let lostAt = -Infinity;
  gw.onLost((error) => {
    if (isFitting?.()) return;
    if (performance.now() - lostAt < SHORTEST_LIFE_MS)
      showFailure('The engine keeps stopping. Reload the page, or choose another device', error);
    else reopen();
    lostAt = performance.now();
  });
}

/** Adds the masthead, the line on the running device, the engine's panel, the failure box, and the source beside <main>. */
export function mountShell({ example, sources, reopen, isFitting }: ShellOptions): void {
  if (reopen) reopenAfterLoss(reopen, isFitting);
  // A page that Back brings out of the browser's memory has missed what other tabs saved.
  addEventListener('pageshow', ({ persisted }) => persisted && location.reload());
  const navigation = createNavigation(example);
  const deviceMenu = createDeviceMenu(() => {
    navigation.followAddress();
    if (reopen) reopen();
    else location.reload();
  });
  const logo = createElement('img', { src: logoUrl, alt: '', width: 26, height: 26 });
  const brand = createElement('p', { className: 'brand' }, logo, 'Gradwire');

  const header = document.querySelector('header')!;
  header.prepend(
    createElement(
      'div',
      { className: 'masthead' },
      brand,
      navigation.element,
      createFrameMeter(),
      deviceMenu,
    ),
  );
  // The playground's code runs in a worker, with an engine of its own.
  const enginePanel = example === 'playground' ? '' : createEnginePanel();
  header.append(deviceLine, saveNote, enginePanel, failureBox);
  document.querySelector('main')!.after(createSourcePanel(sources));
}
