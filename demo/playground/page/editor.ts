// The code editor. Tab is left to the browser, so the editor is no trap for a keyboard.

import { javascript } from '@codemirror/lang-javascript';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { basicSetup } from 'codemirror';

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--code-keyword)' },
  { tag: [tags.string, tags.regexp], color: 'var(--code-string)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--code-number)' },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: 'var(--code-name)' },
  { tag: tags.comment, color: 'var(--code-comment)' },
]);

const tint = (percent: number): string => `color-mix(in srgb, var(--accent) ${percent}%, transparent)`;

const theme = EditorView.theme({
  '&': { height: '100%' },
  '&.cm-focused': { outline: '2px solid var(--accent)' },
  '.cm-scroller': { fontFamily: 'inherit', lineHeight: '1.55' },
  '.cm-gutters': { border: 'none', background: 'var(--page)', color: 'var(--muted)' },
  '.cm-activeLine, .cm-activeLineGutter': { background: tint(7) },
  '.cm-cursor': { borderColor: 'var(--text)' },
  '.cm-selectionBackground': { background: `${tint(28)} !important` },
  '.cm-tooltip, .cm-panels, .cm-foldPlaceholder, .cm-button, .cm-textfield': {
    borderColor: 'var(--line)',
    background: 'var(--card)',
    color: 'var(--text)',
  },
  '.cm-panels button': { minWidth: '0' },
});

export interface EditorEvents {
  onChange(code: string): void;
  onRun(): void;
}

export class Editor {
  #view?: EditorView;

  constructor(
    private readonly parent: HTMLElement,
    private readonly events: EditorEvents,
  ) {}

  get code(): string {
    return this.#view!.state.doc.toString();
  }

  /** Starts a new history, so that undoing cannot bring another snippet's code into this one. */
  open(code: string): void {
    const { onChange, onRun } = this.events;
    const run = (): boolean => (onRun(), true);
    this.#view?.destroy();
    this.#view = new EditorView({
      parent: this.parent,
      doc: code,
      extensions: [
        keymap.of(['Ctrl-Enter', 'Meta-Enter'].map((key) => ({ key, run }))),
        basicSetup,
        javascript(),
        syntaxHighlighting(colours),
        theme,
        EditorView.contentAttributes.of({ 'aria-label': 'Code' }),
        EditorView.updateListener.of(({ docChanged }) => docChanged && onChange(this.code)),
      ],
    });
  }

  /** It can be undone. */
  replace(code: string): void {
    this.#view!.dispatch({ changes: { from: 0, to: this.#view!.state.doc.length, insert: code } });
  }

  selectLine(number: number): void {
    const view = this.#view!;
    const { from, to } = view.state.doc.line(Math.min(number, view.state.doc.lines));
    view.dispatch({ selection: { anchor: to, head: from }, scrollIntoView: true });
    view.focus();
  }
}
