// What surrounds every example. A page has a <header> and a <main>, and calls `mountShell` once.

import { createDeviceMenu, deviceLine } from './device.js';
import { createElement } from './dom.js';
import { createEnginePanel } from './engine-panel.js';
import { failureBox } from './failure.js';
import { createFrameMeter } from './frame-meter.js';
import logoUrl from './logo.svg';
import { createNavigation, type Example } from './navigation.js';
import { createSourcePanel } from './source-panel.js';

export { describeUnavailable, startChosenDevice } from './device.js';
export { clearFailure, showFailure } from './failure.js';

export interface ShellOptions {
  readonly example: Example;
  /** Each file's name and text, from `import text from './model.ts?raw'`. */
  readonly sources: Readonly<Record<string, string>>;
  /** Called once the address holds the new choice. By default the page reloads. */
  readonly onDeviceChoice?: () => void;
}

/** Adds the masthead, the line on the running device, the engine's panel, the failure box, and the source beside <main>. */
export function mountShell({
  example,
  sources,
  onDeviceChoice = () => location.reload(),
}: ShellOptions): void {
  const navigation = createNavigation(example);
  const deviceMenu = createDeviceMenu(() => {
    navigation.followAddress();
    onDeviceChoice();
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
  header.append(deviceLine, enginePanel, failureBox);
  document.querySelector('main')!.after(createSourcePanel(sources));
}
