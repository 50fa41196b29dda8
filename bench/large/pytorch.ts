// Runs a row in the host's own PyTorch, in a process of its own.

import { spawnSync } from 'node:child_process';
import { EPSILON, LEARNING_RATE } from '../workloads/rows.js';
import script from './pytorch.py?raw';
import { HEAD_DEPTH, NOISE, RESNET_STRIDES, type Row } from './rows.js';
import { SAMPLING_MS, type Result } from './trial.js';

export const hasPyTorch = (python: string): boolean => spawnSync(python, ['-c', 'import torch']).status === 0;

export function pyTorchResult(python: string, row: Row): Result & { readonly place: string } {
  const input = JSON.stringify({
    row,
    noise: [...NOISE],
    epsilon: EPSILON,
    learningRate: LEARNING_RATE,
    headDepth: HEAD_DEPTH,
    resNetStrides: RESNET_STRIDES,
    samplingMs: SAMPLING_MS,
  });
  const { status, stdout, stderr } = spawnSync(python, ['-c', script], { input, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr.trim().split('\n').at(-1));
  return JSON.parse(stdout);
}
