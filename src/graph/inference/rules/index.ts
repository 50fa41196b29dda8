// The shape rule of each public op that has one.

import { blockRules } from './blocks.js';
import { elementwiseRules } from './elementwise.js';
import { imageRules } from './images.js';
import { indexingRules } from './indexing.js';
import { productRules } from './products.js';
import { reductionRules } from './reductions.js';
import type { Rule } from './rule.js';
import { shapeRules } from './shapes.js';

const FAMILIES = [
  elementwiseRules,
  reductionRules,
  shapeRules,
  blockRules,
  indexingRules,
  productRules,
  imageRules,
];

export const SHAPE_RULES: ReadonlyMap<string, Rule> = new Map(
  FAMILIES.flatMap((rules) => Object.entries(rules)).flatMap(([ops, rule]) =>
    ops.split(/\s+/).map((op) => [op, rule] as const),
  ),
);
