import { Saved } from '../../shared/saved.js';

export const saved = new Saved('teach');

/** Tells classes and pictures apart, across tabs too. */
export const newId = (): string => Math.random().toString(36).slice(2);
