// An example's source, with a tab for each file.

import hljs from 'highlight.js/lib/core';
import typescript from 'highlight.js/lib/languages/typescript';
import { createElement } from './dom.js';

hljs.registerLanguage('typescript', typescript);

export function createSourcePanel(sources: Readonly<Record<string, string>>): HTMLElement {
  const names = Object.keys(sources);
  const code = createElement('code');
  const panel = createElement('pre', { id: 'source-text', role: 'tabpanel', tabIndex: 0 }, code);
  const tabs = names.map((name, index) => {
    const tab = createElement('button', { id: `source-tab-${index}`, type: 'button', role: 'tab' }, name);
    tab.setAttribute('aria-controls', panel.id);
    tab.addEventListener('click', () => select(index));
    tab.addEventListener('keydown', (event) => {
      const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (target === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      const next = (target + names.length) % names.length;
      select(next);
      tabs[next].focus();
    });
    return tab;
  });

  function select(selected: number): void {
    tabs.forEach((tab, index) => {
      tab.ariaSelected = String(index === selected);
      tab.tabIndex = index === selected ? 0 : -1;
    });
    panel.setAttribute('aria-labelledby', tabs[selected].id);
    // highlight.js escapes the text.
    code.innerHTML = hljs.highlight(sources[names[selected]], { language: 'typescript' }).value;
    panel.scrollTo(0, 0);
  }

  select(0);
  return createElement(
    'aside',
    { className: 'source', ariaLabel: 'Source' },
    createElement('div', { role: 'tablist', ariaLabel: 'Source files' }, ...tabs),
    panel,
  );
}
