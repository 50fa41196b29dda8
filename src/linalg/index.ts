// The `linalg` namespace. Each op takes a batch of matrices in the last two axes.

export { bandPart } from '../ops/bands.js';
export { det, slogdet } from './determinants.js';
export { expm } from './exponential.js';
export { lstsq, pinv, type RankOptions } from './least-squares.js';
export { gramSchmidt, qr } from './qr.js';
export { cholesky, inv, solve, triangularSolve, type TriangularSolveOptions } from './solving.js';
export { eigh, svd } from './spectra.js';
