// The starter snippets, and the visitor's draft of each. Code comes only from these, never from the address.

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

const PREFIX = 'gradwire-playground:';

/** What a browser has refused to store lasts as long as the page. */
const unstored = new Map<string, string | null>();

function load(key: string): string | null {
  if (unstored.has(key)) return unstored.get(key)!;
  try {
    return localStorage.getItem(PREFIX + key);
  } catch {
    return null;
  }
}

function store(key: string, value: string | null): boolean {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, value);
    unstored.delete(key);
    return true;
  } catch {
    unstored.set(key, value);
    return false;
  }
}

export const codeOf = (name: string): string => load(`draft:${name}`) ?? SNIPPETS.get(name)!;

/** Gives whether the draft will survive a reload. */
export const saveDraft = (name: string, code: string): boolean =>
  store(`draft:${name}`, code === SNIPPETS.get(name) ? null : code);

export function lastOpened(): string {
  const names = [...SNIPPETS.keys()];
  return names.find((name) => name === load('opened')) ?? names[0];
}

export const rememberOpened = (name: string): void => void store('opened', name);
