// The box that says what went wrong.

import { createElement } from './dom.js';

const heading = createElement('strong', { id: 'failure-title' });
const message = createElement('p', { id: 'failure-message' });

export const failureBox = createElement(
  'div',
  { id: 'failure', className: 'alert', role: 'alert', hidden: true },
  heading,
  message,
);

export function showFailure(title: string, error: unknown): void {
  heading.textContent = title;
  message.textContent = error instanceof Error ? error.message : String(error);
  failureBox.hidden = false;
  failureBox.scrollIntoView({ block: 'nearest' });
}

export function clearFailure(): void {
  failureBox.hidden = true;
}
