// The modules of the CSV recipe, on files as users save them.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { filesOf, fromRoot } from './blocks.js';

afterAll(gw.shutdown);

const PACKAGES = { gradwire: gw, 'gradwire/nn': nn, papaparse: Papa };

const AsyncFunction = (async () => {}).constructor;

/** Runs a block of a page as a module, and gives its exports. */
function run(page, code) {
  const exported = [...code.matchAll(/^export (?:async )?function (\w+)/gm)].map(([, name]) => name);
  const body = code
    .replace(/^import (?:\* as )?(.+) from ('.+');$/gm, 'const $1 = await load($2);')
    .replace(/^export /gm, '');
  const load = (name) => PACKAGES[name] ?? run(page, filesOf(page)[name.replace('./', '')]);
  return new AsyncFunction('load', `${body}return { ${exported} };`)(load);
}

describe('the CSV recipe', () => {
  const columns = { target: 'price', numeric: ['area', 'age'], categorical: ['district'] };
  let readTable, train;
  beforeAll(async () => {
    await gw.shutdown();
    const files = filesOf('docs/csv.md');
    ({ readTable } = await run('docs/csv.md', files['table.js']));
    ({ train } = await run('docs/csv.md', files['regression.js']));
  });

  const HEADER = 'area,age,district,price\n';
  const CLEAN = `${HEADER}35.5,12,Harbour,114900\n64,,"Old Town, east",138600\n`;
  const SEMICOLONS = 'area;age;district;price\n35,5;12;Harbour;114900\n64;;Old Town, east;138600\n';

  test.each(
    Object.entries({
      'nothing odd': CLEAN,
      'a BOM and CRLF': `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`,
      'mixed line breaks': CLEAN.replace('\n', '\r\n'),
      'no last line break': CLEAN.trimEnd(),
      'blank lines': `\n${CLEAN.replace('\n64', '\n,,,\n64')}\n\n`,
      'a title': `Homes for sale\n\n${CLEAN}`,
      'every cell quoted': Papa.unparse(Papa.parse(CLEAN.trimEnd()).data, { quotes: true }),
      'padded cells': CLEAN.replace(',age,', ', age ,').replace('Harbour', ' Harbour '),
      'semicolons and decimal commas': SEMICOLONS,
      'semicolons and decimal points': SEMICOLONS.replace('35,5', '35.5'),
      'quoted decimal commas': CLEAN.replace('35.5', '"35,5"'),
      tabs: SEMICOLONS.replaceAll(';', '\t'),
      '#N/A for a missing value': CLEAN.replace(',,', ',#N/A,'),
    }),
  )('reads a file with %s', async (_, text) => {
    expect(await readTable(text, columns)).toEqual([
      { area: 35.5, age: 12, district: 'Harbour', price: 114900 },
      { area: 64, age: null, district: 'Old Town, east', price: 138600 },
    ]);
  });

  test.each([
    ['a word among numbers', `${CLEAN}\n50,new,Harbour,1\n`, 'Row 5: age is "new", not a plain number'],
    ['a unit', `${CLEAN}50 m2,1,Harbour,1\n`, 'Row 4: area is "50 m2"'],
    ['a number past the largest', `${CLEAN}1e999,1,Harbour,1\n`, 'Row 4: area is "1e999"'],
    ['thousands among decimal points', `${CLEAN}50,1,Harbour,"114,900"\n`, 'Row 4: price is "114,900"'],
    ['thousands among whole numbers', `${HEADER}50,1,Harbour,"114,900"\n`, 'Row 2: price is "114,900"'],
    ['thousands among decimal commas', `${SEMICOLONS}50;1;Harbour;114.900\n`, 'Row 4: price is "114.900"'],
    ['a missing column', CLEAN.replace('age', 'years'), /^Row 1: .*"age", but found 0 in "area, years, /],
    ['a repeated column', CLEAN.replace('district', 'age'), /^Row 1: .*"age", but found 2/],
    ['a short row', `${CLEAN}50,Harbour,1\n`, 'Row 4: it has 3 cells, and the header 4'],
    ['an open quote', `${CLEAN}50,1,"Harbour,1\n`, 'Row 4: Quoted field unterminated'],
    ['Latin-1', Buffer.from(`${CLEAN}50,1,Grünau,1\n`, 'latin1').toString(), 'Row 4: the text is not UTF-8'],
    ['nothing in it', '', /^Row 1: expected one column "price"/],
  ])('refuses a file with %s', (_, text, message) =>
    expect(readTable(text, columns)).rejects.toThrow(message),
  );

  test('asks which the decimal mark is where the file does not tell', async () => {
    const text = 'area;age;district;price\n1,250;12;Harbour;114900\n';
    await expect(readTable(text, columns)).rejects.toThrow(/^Row 2: area is "1,250".*set decimal/);
    expect(await readTable(text, { ...columns, decimal: ',' })).toMatchObject([{ area: 1.25 }]);
  });

  const homes = () => readTable(readFileSync(fromRoot('docs/homes.csv'), 'utf8'), columns);

  test('learns the rule behind the prices, refuses a bad row, and leaves only the model', async () => {
    gw.setSeed(2);
    const before = gw.memory().numTensors;
    const { model, predict } = await train(await homes(), columns);
    // The file's prices are the area times the district's rate, less 600 a year, with noise of up to 8,000.
    for (const [district, rate] of Object.entries({ Harbour: 4000, 'Old Town, east': 3200, Grünau: 2400 })) {
      const price = await predict({ area: 90, age: 20, district });
      expect(Math.abs(price - (90 * rate - 20 * 600))).toBeLessThan(15_000);
    }
    const row = { area: 90, age: 20, district: 'Harbour' };
    await expect(predict({ ...row, area: '90' })).rejects.toThrow('area must be a number or null, not "90"');
    await expect(predict({ ...row, district: 'Harbor' })).rejects.toThrow(/one of Harbour, .*not "Harbor"/);
    model.dispose();
    expect(gw.memory().numTensors).toBe(before);
  });

  test('refuses a table that it cannot learn from', async () => {
    const table = await homes();
    const changed = (change) => table.map((row, index) => ({ ...row, ...change(index) }));
    const onlyHeldOutAges = changed((index) => ({ price: index, age: index % 5 === 0 ? index : null }));
    const identifiers = changed((index) => ({ district: `No. ${index}` }));
    await expect(train(table.slice(0, 9), columns)).rejects.toThrow('10 rows with a price, and there are 9');
    await expect(train(onlyHeldOutAges, columns)).rejects.toThrow('age has no value to train on');
    await expect(train(identifiers, columns)).rejects.toThrow('district has 149 categories');
  });
});
