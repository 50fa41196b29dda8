// The starter snippets, and the visitor's draft of each. Code comes only from these, never from the address.

import { Saved } from '../../shared/saved.js';
import gradients from '../snippets/gradients.js?raw';
import graph from '../snippets/graph.js?raw';
import higherOrder from '../snippets/higher-order.js?raw';
import tensors from '../snippets/tensors.js?raw';
import training from '../snippets/training.js?raw';

export const SNIPPETS = new Map([
  ['Gradients', gradients],
  ['Tensors', tensors],
  ['The optimizer', graph],
  ['Higher derivatives', higherOrder],
  ['Training a network', training],
]);

export const saved = new Saved('playground');

export const codeOf = (name: string): string => saved.text(`draft:${name}`) ?? SNIPPETS.get(name)!;

export const saveDraft = (name: string, code: string): void =>
  saved.setText(`draft:${name}`, code === SNIPPETS.get(name) ? undefined : code);

/** The draft that Restore last replaced. */
export const draftSetAside = (name: string): string | undefined => saved.text(`aside:${name}`);

export const setAside = (name: string, code: string): void => saved.setText(`aside:${name}`, code);

export function lastOpened(): string {
  const names = [...SNIPPETS.keys()];
  return names.find((name) => name === saved.text('opened')) ?? names[0];
}

export const rememberOpened = (name: string): void => saved.setText('opened', name);
