import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Collection } from '../../demo/fashion-mnist/files/collection.js';

const file = (kind, count, name = `${kind}-${count}`) => ({
  name,
  kind,
  count,
  bytes: new Uint8Array(count).fill(kind === 'images' ? 255 : 1),
});

const FOUR = [file('images', 6), file('labels', 6), file('images', 2), file('labels', 2)];
const DATASET = {
  train: { pixels: FOUR[0].bytes, labels: FOUR[1].bytes },
  test: { pixels: FOUR[2].bytes, labels: FOUR[3].bytes },
};

function collectionOf(files) {
  const collection = new Collection();
  for (const each of files) collection.add(each);
  return collection;
}

test('four files in any order make a data set, and a stray one among them does no harm', () => {
  const orders = fc.shuffledSubarray([...FOUR, file('labels', 5)], { minLength: 5 });
  fc.assert(fc.property(orders, (files) => void expect(collectionOf(files).dataset).toEqual(DATASET)));
});

test('three files are no data set yet, and no mismatch', () => {
  const collection = collectionOf(FOUR.slice(1));
  expect(collection.dataset).toBeUndefined();
  expect(collection.isMismatched).toBe(false);
});

test('images and labels of different counts are a mismatch, which the right file mends', () => {
  const wrong = file('labels', 3, 'other.gz');
  const collection = collectionOf([...FOUR.slice(0, 3), wrong]);
  expect(collection.dataset).toBeUndefined();
  expect(collection.isMismatched).toBe(true);
  expect(collection.describe(wrong)).toBe('other.gz holds 3 labels, but no file holds 3 images.');
  collection.add(FOUR[3]);
  expect(collection.dataset).toEqual(DATASET);
});

test('a second copy of a file replaces the first', () => {
  const collection = collectionOf(FOUR.slice(0, 2));
  const copy = file('images', 6, 'images (1).gz');
  expect(collection.add(copy)).toBe(FOUR[0]);
  expect(collection.files).toEqual([FOUR[1], copy]);
});

test('of three pairs, the two newest are used', () => {
  expect(collectionOf([file('images', 9), file('labels', 9), ...FOUR]).dataset).toEqual(DATASET);
});
