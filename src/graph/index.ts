// The public API of `gradwire/graph`.

export { Graph, type NodeOptions } from './graph.js';
export type { Attributes } from './attributes.js';
export type { ImportOptions, Imported, Rewriter } from './copying.js';
export type { FunctionOptions } from './cutting.js';
export type { Feeds } from './feeds.js';
export type { Fetched, Fetches } from './fetches.js';
export { GraphFunction } from './function.js';
export type { GradientsOptions } from './gradients.js';
export type { Node, Output, Reference } from './node.js';
export { registerOptimizer, type GraphOptimizer, type OptimizerItem } from './optimizer.js';
export type { PartialRun, PartialRunOptions } from './partial-run.js';
export type { PartialShape } from './partial-shape.js';
export { Session, type RunOptions, type SessionOptions } from './session.js';
