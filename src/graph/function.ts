// GraphFunction stands beside Graph, because each of the two makes the other.

export { GraphFunction } from './graph.js';
