// The chat: its messages, and the reply that streams in.

import type { ChatMessage, LanguageModel } from 'gradwire/text';
import { byId, createElement, setText } from '../../shared/dom.js';
import { formatCountOf, formatFigure } from '../../shared/format.js';
import { partThatFits, reply } from '../replies.js';
import { saved } from './saved.js';

const TEMPERATURE = 0.7;

const [log, input] = [byId('log'), byId<HTMLTextAreaElement>('message')];

const keyOf = (modelId: string): string => `chat:${modelId}`;

const bubbleOf = ({ role, content }: ChatMessage): HTMLElement =>
  createElement(
    'li',
    { className: role },
    createElement('span', { className: 'visually-hidden' }, role === 'user' ? 'You: ' : 'The model: '),
    createElement('p', { dir: 'auto' }, content),
  );

export function showChat(modelId: string, chat = saved.json<ChatMessage[]>(keyOf(modelId)) ?? []): void {
  log.replaceChildren(...chat.map(bubbleOf));
  log.scrollTop = log.scrollHeight;
}

export function clearChat(modelId: string): void {
  saved.setText(keyOf(modelId), undefined);
  setText('speed', '');
  showChat(modelId);
}

export function showDraft(): void {
  input.value = saved.text('draft') ?? '';
}

function setDraft(text: string): void {
  saved.setText('draft', text || undefined);
  showDraft();
}

/** Sends the draft. A reply that is stopped stays as far as it got, and with none the draft comes back. */
export async function send(model: LanguageModel, modelId: string, signal: AbortSignal): Promise<void> {
  const content = input.value.trim();
  if (!content) return;
  const chat = [...(saved.json<ChatMessage[]>(keyOf(modelId)) ?? []), { role: 'user', content }];
  const seen = partThatFits(model, chat);
  const forgotten = seen.length < chat.length ? ' The oldest messages no longer fit its context.' : '';
  showChat(modelId, [...chat, { role: 'assistant', content: '' }]);
  const bubble = log.lastElementChild!.lastElementChild!;
  let [text, tokens, firstAt] = ['', 0, 0];
  [input.value, log.ariaBusy] = ['', 'true'];
  try {
    for await (const piece of reply(model, seen, TEMPERATURE, signal)) {
      const wasAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 2;
      bubble.textContent = text = (text + piece).trimStart();
      if (wasAtEnd) log.scrollTop = log.scrollHeight;
      saved.setJson(keyOf(modelId), [...chat, { role: 'assistant', content: text }]);
      if (tokens++ === 0) {
        firstAt = performance.now();
        setDraft(input.value);
      } else {
        const speed = formatFigure((1000 * (tokens - 1)) / (performance.now() - firstAt));
        setText('speed', `${formatCountOf(tokens, 'tokens')}, ${speed} a second.${forgotten}`);
      }
    }
  } finally {
    log.ariaBusy = null;
    if (tokens === 0) {
      setDraft(input.value || content);
      showChat(modelId);
    }
  }
}

input.addEventListener('input', () => saved.setText('draft', input.value || undefined));
