import { expect, test } from 'vitest';
import { formatCountOf, formatFigure } from '../../demo/shared/format.js';

test('a figure keeps all of its whole digits, and three of a small one', () => {
  expect([12_345, 123.4, 12.34, 0.012_34].map(formatFigure)).toEqual(['12,345', '123', '12.3', '0.0123']);
});

test('one of a thing is singular', () => {
  expect([0, 1, 1000].map((count) => formatCountOf(count, 'images'))).toEqual([
    '0 images',
    '1 image',
    '1,000 images',
  ]);
});
