// The links between the examples. They are relative, so the site works under any path.

import { deviceQuery } from './device.js';
import { createElement } from './dom.js';

const EXAMPLES = {
  classifier: { title: 'Classifier', path: '' },
  chat: { title: 'Chat', path: 'demo/chat/' },
  models: { title: 'Models', path: 'demo/models/' },
  gpt: { title: 'GPT', path: 'demo/gpt/' },
  simulation: { title: 'Simulation', path: 'demo/simulation/' },
  teach: { title: 'Teach', path: 'demo/teach/' },
  playground: { title: 'Playground', path: 'demo/playground/' },
  benchmark: { title: 'Benchmark', path: 'demo/benchmark/' },
};

export type Example = keyof typeof EXAMPLES;

export interface Navigation {
  readonly element: HTMLElement;
  /** Has the links carry the device that the address names now. */
  followAddress(): void;
}

export function createNavigation(current: Example): Navigation {
  const element = createElement('nav', { ariaLabel: 'Examples' });
  const root = EXAMPLES[current].path.replace(/[^/]+/g, '..') || './';

  function followAddress(): void {
    const links = Object.entries(EXAMPLES).map(([name, { title, path }]) =>
      createElement(
        'a',
        { href: root + path + deviceQuery(), ariaCurrent: name === current ? 'page' : null },
        title,
      ),
    );
    element.replaceChildren(...links);
  }

  followAddress();
  return { element, followAddress };
}
