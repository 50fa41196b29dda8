// The buttons and the status line, for each phase that the page can be in.

import { byId, setText } from '../../shared/dom.js';

export type Phase = 'loading' | 'unavailable' | 'ready' | 'training' | 'paused' | 'done' | 'failed';

export interface Failure {
  readonly title: string;
  readonly error: unknown;
}

const WORDING: Record<Phase, { action: string; status: string }> = {
  loading: { action: 'Train', status: 'Loading…' },
  unavailable: { action: 'Train', status: 'Not available' },
  ready: { action: 'Train', status: 'Ready' },
  training: { action: 'Pause', status: 'Training…' },
  paused: { action: 'Resume', status: 'Paused' },
  done: { action: 'Train again', status: 'Done' },
  failed: { action: 'Try again', status: 'Stopped' },
};

export const trainButton = byId<HTMLButtonElement>('train');
export const resetButton = byId<HTMLButtonElement>('reset');

export function showPhase(phase: Phase): void {
  trainButton.textContent = WORDING[phase].action;
  trainButton.disabled = phase === 'loading' || phase === 'unavailable';
  resetButton.disabled = trainButton.disabled || phase === 'ready';
  setText('status', WORDING[phase].status);
  if (phase !== 'unavailable' && phase !== 'failed') byId('failure').hidden = true;
}

export function showFailure({ title, error }: Failure): void {
  setText('failure-title', title);
  setText('failure-message', (error as Error).message);
  byId('failure').hidden = false;
}
