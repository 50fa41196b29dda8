// The public API of `gradwire/graph`.

export { Graph, GraphFunction, type NodeOptions } from './graph.js';
export type { Attributes } from './attributes.js';
export type { FunctionOptions } from './cutting.js';
export type { Feeds } from './feeds.js';
export type { Fetched, Fetches } from './fetches.js';
export type { GradientsOptions } from './gradients.js';
export type { ImportOptions, Imported } from './importing.js';
export type { Node, Output, Reference } from './node.js';
export { registerOptimizer, type GraphOptimizer, type OptimizerItem } from './optimizer.js';
export type { PartialRun, PartialRunOptions } from './partial-run.js';
export type { PartialShape } from './partial-shape.js';
export type { Rewriter } from './rewriting.js';
export { Session, type RunOptions, type SessionOptions } from './session.js';
