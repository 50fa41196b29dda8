// The CSV recipe on files in other letter cases, and with rows of totals.

import * as gw from 'gradwire';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { filesOf, fromRoot } from '../docs/blocks.js';

useEngine();

const columns = { target: 'price', numeric: ['area', 'age'], categorical: ['district'] };
let folder, readTable, train;

beforeAll(async () => {
  // The recipe's imports are found from inside the repository.
  folder = mkdtempSync(join(import.meta.dirname, 'recipe-'));
  for (const [name, code] of Object.entries(filesOf('docs/csv.md'))) writeFileSync(join(folder, name), code);
  ({ readTable } = await import(join(folder, 'table.js')));
  ({ train } = await import(join(folder, 'regression.js')));
});
afterAll(() => rmSync(folder, { recursive: true }));

const HEADER = 'area,age,district,price\n';
const [NORTH, SOUTH] = ['35.5,12,Große Au,100\n64,,Große Au,200\n', '50,3,Große Au,400\n20,5,Harbour,800\n'];
const CLEAN = HEADER + NORTH + SOUTH;
const TABLE = [
  { area: 35.5, age: 12, district: 'Große Au', price: 100 },
  { area: 64, age: null, district: 'Große Au', price: 200 },
  { area: 50, age: 3, district: 'Große Au', price: 400 },
  { area: 20, age: 5, district: 'Harbour', price: 800 },
];

test.each(
  Object.entries({
    'headers in capitals': CLEAN.replace(HEADER, 'AREA,Age,District,PRICE\n'),
    "a title that is the target's name": `Price\n${CLEAN}`,
    'a category in capitals': CLEAN.replace('Große Au', 'GROSSE  AU'),
    'a total': `${CLEAN},,Total,1500\n`,
    'the word in a numeric column, beside a mean': `${CLEAN}TOTAL:,6.67,,1500\n`,
    'a total with no word, or a foreign one': `${CLEAN}169.5,,Gesamt,1500\n`,
    'a total on top': `${HEADER},,,1500\n${NORTH}${SOUTH}`,
    subtotals: `${HEADER}${NORTH},,Subtotal,300\n${SOUTH},,Subtotal,1200\n,,Grand total,1500\n`,
  }),
)('a file with %s gives the same table', async (_, text) => {
  expect(await readTable(text, columns)).toEqual(TABLE);
});

test.each(['9,9,Total,700', '9,9,Harbour,1500'])('the row %s is an example', async (row) => {
  expect(await readTable(CLEAN + row, columns)).toHaveLength(5);
});

test('of two columns that differ in case, the one that was named is read', async () => {
  const text = 'n,N\n1,2\n';
  expect(await readTable(text, { target: 'N' })).toEqual([{ N: 2 }]);
  await expect(readTable('Ab,aB\n1,2\n', { target: 'ab' })).rejects.toThrow('"ab", but found 2');
});

test('a file in capitals gives the prediction of the clean one', async () => {
  const priceFrom = async (text) => {
    gw.setSeed(1);
    const { model, predict } = await train(await readTable(text, columns), columns);
    return predict({ area: 90, age: 20, district: 'Grünau' }).finally(() => model.dispose());
  };
  const clean = readFileSync(fromRoot('docs/homes.csv'), 'utf8').split('\n').slice(0, 16).join('\n');
  expect(await priceFrom(clean.toUpperCase())).toBe(await priceFrom(clean));
});
