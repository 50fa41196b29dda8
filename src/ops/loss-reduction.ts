/** How a loss is folded: not at all, by the weights' sum, as a sum, or by the count of weights that are not 0. */
export const Reduction = Object.freeze({ NONE: 0, MEAN: 1, SUM: 2, SUM_BY_NONZERO_WEIGHTS: 3 } as const);

export type Reduction = (typeof Reduction)[keyof typeof Reduction];
