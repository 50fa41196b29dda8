// The buttons and the status line, for each phase that the page can be in.

import { byId, setText } from '../../shared/dom.js';

const WORDING = {
  loading: { action: 'Train', status: 'Loading…' },
  unavailable: { action: 'Train', status: 'Not available' },
  ready: { action: 'Train', status: 'Ready' },
  training: { action: 'Pause', status: 'Training…' },
  pausing: { action: 'Resume', status: 'Pausing…' },
  paused: { action: 'Resume', status: 'Paused' },
  resetting: { action: 'Train', status: 'Resetting…' },
  done: { action: 'Train again', status: 'Done' },
  failed: { action: 'Try again', status: 'Stopped' },
};

export type Phase = keyof typeof WORDING;

export const trainButton = byId<HTMLButtonElement>('train');
export const resetButton = byId<HTMLButtonElement>('reset');

export function showPhase(phase: Phase): void {
  trainButton.textContent = WORDING[phase].action;
  trainButton.disabled = phase === 'loading' || phase === 'unavailable';
  resetButton.disabled = trainButton.disabled || phase === 'ready' || phase === 'resetting';
  setText('status', WORDING[phase].status);
}
