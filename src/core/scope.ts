// Scopes own the tensors that are made inside them. They nest, so one list with marks holds them all.

import type { Tensor } from './tensor.js';

const owned: Tensor[] = [];
let depth = 0;

export function adopt(tensor: Tensor): void {
  if (depth > 0) owned.push(tensor);
}

/** Gives the mark that `closeScope` takes. */
export function openScope(): number {
  depth++;
  return owned.length;
}

export const isOwned = (tensor: Tensor, mark: number): boolean => owned.includes(tensor, mark);

export const ownedSince = (mark: number): Set<Tensor> => new Set(owned.slice(mark));

/** Frees the scope's tensors, apart from the survivors, which pass to the scope around it. */
export function closeScope(mark: number, survivors?: Tensor | Set<Tensor>): void {
  depth--;
  let end = mark;
  for (let i = mark; i < owned.length; i++) {
    const tensor = owned[i];
    if (tensor.kept) continue;
    const survives = tensor === survivors || (survivors instanceof Set && survivors.has(tensor));
    if (!survives) tensor.dispose();
    else if (depth > 0) owned[end++] = tensor;
  }
  while (owned.length > end) owned.pop();
}

/** Runs `work`, and frees every tensor that it made. */
export function scoped(work: () => void): void {
  const mark = openScope();
  try {
    work();
  } finally {
    closeScope(mark);
  }
}
