// A composite computes a primitive from other ops. It stands in wherever a gradient, an export rule, or a kernel for
// the device or the dtype is missing.

import type { Op } from '../protocol/primitives/index.js';
import type { Tensor } from './tensor.js';

export type Composite<A = unknown> = (inputs: readonly Tensor[], attrs: A) => Tensor | Tensor[];

export const composites = new Map<Op, Composite>();
