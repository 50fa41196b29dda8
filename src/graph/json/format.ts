// The stored form of a graph, which every later release must open. docs/graphs.md describes it.

import type { DType } from '../../protocol/dtype.js';
import { isPlainObject } from '../../protocol/fields.js';
import type { Shape } from '../../protocol/shape.js';
import { invalid } from '../../protocol/status.js';
import { DEEPEST, type Attributes } from '../attributes.js';
import type { PartialSpec } from '../partial-shape.js';

export const FORMAT = 'gradwire-graph';
/** Version 1 had only float32, int32 and bool, took four bytes for a bool, and had no `$bigint`. */
export const VERSION = 2;

export interface StoredNode {
  readonly name: string;
  readonly op: string;
  readonly inputs?: readonly string[];
  readonly controlInputs?: readonly string[];
  readonly attrs?: Attributes;
  readonly outputs?: readonly PartialSpec[];
  readonly stream?: number;
  readonly hidden?: boolean;
}

export interface StoredTensor {
  readonly dtype: DType;
  readonly shape: Shape;
  /** Base64 of the values as a device stores them, little-endian. */
  data: string;
}

export interface StoredVariable {
  readonly name?: string;
  readonly trainable: boolean;
  readonly value: StoredTensor;
}

/** A function may refer only to those that come before it in the table. */
export interface StoredFunction {
  readonly name: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly gradient?: number;
  readonly nodes: readonly StoredNode[];
}

export interface StoredGraph {
  readonly format: string;
  readonly version: number;
  readonly nodes: readonly StoredNode[];
  readonly variables: readonly StoredVariable[];
  readonly functions: readonly StoredFunction[];
  /** The functions that the graph has by name. */
  readonly library: readonly number[];
}

/** The numbers that JSON cannot write, by the text that stands for each. */
export const SPECIAL_NUMBERS: ReadonlyMap<unknown, number> = new Map([
  ['NaN', NaN],
  ['Infinity', Infinity],
  ['-Infinity', -Infinity],
  ['-0', -0],
]);

/** JSON with sorted keys, so that a tool may reformat a file. */
function canonical(value: unknown, depth: number): string {
  if (depth > 2 * DEEPEST) throw invalid(`the JSON is nested more than ${2 * DEEPEST} deep`);
  if (Array.isArray(value)) return `[${value.map((entry) => canonical(entry, depth + 1)).join()}]`;
  if (!isPlainObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key], depth + 1)}`)
    .join()}}`;
}

/** FNV-1a. It catches damage that leaves a valid graph, such as one changed digit. */
export function checksumOf(contents: unknown): string {
  const text = canonical(contents, 0);
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}
