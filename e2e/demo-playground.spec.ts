import { expect, test, type Page } from '@playwright/test';

const HEAD = "import * as gw from 'gradwire';\nimport { show, showGraph } from 'playground';\n";

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const figure = (page: Page, name: string) => page.getByRole('figure', { name, exact: true });
const cells = (page: Page, name: string) => figure(page, name).getByRole('cell');
const editor = (page: Page) => page.getByRole('textbox', { name: 'Code' });
const status = (page: Page) => page.getByRole('status');
const output = (page: Page) => page.locator('#output');
const snippets = (page: Page) => page.getByRole('combobox', { name: 'Snippet' });

const opsIn = (page: Page, pane: string) => page.getByRole('group', { name: pane }).locator('.op');

const pixelOf = (page: Page, name: string, x: number, y: number) =>
  figure(page, name)
    .locator('canvas')
    .evaluate(
      (canvas: HTMLCanvasElement, [x, y]) => [...canvas.getContext('2d')!.getImageData(x, y, 1, 1).data],
      [x, y],
    );

async function run(page: Page, code: string) {
  await editor(page).press('ControlOrMeta+a');
  await page.keyboard.insertText(HEAD + code);
  await page.keyboard.press('ControlOrMeta+Enter');
}

const RESULTS: Record<string, (page: Page) => Promise<void>> = {
  async Gradients(page) {
    // x w is [[2, -5], [0, 11]], and the gradient is 2 xᵀ x w.
    await expect(cells(page, 'value')).toHaveText(['150']);
    await expect(cells(page, 'gradient')).toHaveText(['4', '78', '8', '-130', '-12', '162']);
    await expect(figure(page, 'gradient')).toContainText('float32 [3, 2]');
    await expect(opsIn(page, 'Optimized').filter({ hasText: 'MatMul' })).toHaveCount(2);
  },
  async Tensors(page) {
    await expect(cells(page, 'products').last()).toHaveText('25');
    await expect(cells(page, 'isEven').first()).toHaveText('false');
    await expect(cells(page, 'ripple')).toHaveCount(64);
    await expect(output(page)).toContainText('The sum is 225');
  },
  async 'The optimizer'(page) {
    await expect(opsIn(page, 'As traced').filter({ hasText: /Sin|Transpose|Mul|Exp/ })).toHaveCount(6);
    await expect(opsIn(page, 'Optimized')).toHaveText(['input_0', 'Exp', 'Add', 'output_0']);
    await expect(cells(page, 'result').first()).toHaveText('5.437');
  },
  async 'Higher derivatives'(page) {
    await expect(cells(page, 'second')).toHaveText(['-12', '-6', '0', '6', '12']);
    await expect(figure(page, 'hessian')).toContainText('From -2 to 4.');
    await expect(cells(page, 'jacobian').first()).toHaveText('0.1875');
  },
  async 'Training a network'(page) {
    expect(Number(/accuracy: ([\d.]+)/.exec(await output(page).innerText())![1])).toBeGreaterThan(0.95);
    const [inside, outside] = [
      await pixelOf(page, 'decision', 32, 32),
      await pixelOf(page, 'decision', 0, 0),
    ];
    expect(inside[0]).toBeGreaterThan(inside[2]);
    expect(outside[0]).toBeLessThan(outside[2]);
  },
};

// One page serves them all, since loading it takes longer than any of them.
test.describe.configure({ mode: 'serial' });
let page: Page;
const pageErrors: Error[] = [];
test.beforeAll(async ({ browser }) => {
  page = await browser.newPage();
  page.on('pageerror', (error) => pageErrors.push(error));
  await page.goto('/demo/playground/?device=cpu');
});
test.afterEach(() => expect(pageErrors).toEqual([]));
test.afterAll(() => page.close());

test('every snippet of the playground gives its result', async () => {
  await expect(snippets(page).getByRole('option')).toHaveText(Object.keys(RESULTS));
  for (const [i, [name, expectResult]] of Object.entries(RESULTS).entries()) {
    if (i > 0) await snippets(page).selectOption(name);
    await expect(status(page)).toContainText('Done');
    await expectResult(page);
  }
});

test('an error is shown with its line, after what came before it', async () => {
  await run(page, "show('<i>first</i>');\nshow(gw.range(0, 3).gather([7]));\ngw.eye(2).matMul(gw.eye(3));");
  await expect(status(page)).toHaveText('Failed');
  await expect(output(page).locator('> *')).toHaveText([
    '<i>first</i>',
    /^Line 4.*the index 7 is out of range/,
    /^Line 5.*matMul: inner sizes differ/,
  ]);

  await run(page, 'const a = 1;\nconst b = ;\nshow(a);');
  await expect(output(page)).toContainText('Line 4SyntaxError');
  await button(page, 'Line 4').click();
  expect(await page.evaluate(() => String(getSelection()))).toBe('const b = ;');
});

test('what is large or odd is shown within bounds', async () => {
  await run(
    page,
    `show({ large: gw.ones([2, 600, 300]), odd: gw.tensor([[NaN, -1, 1 / 0]]), empty: gw.zeros([0, 2]) });
     showGraph((x) => Array.from({ length: 200 }).reduce((y) => y.sin(), x), gw.zeros([]));`,
  );
  await expect(status(page)).toContainText('Done');
  await expect(figure(page, 'large')).toContainText('The table is [0, :8, :8].');
  await expect(figure(page, 'large').locator('canvas')).toHaveAttribute('height', '200');
  await expect(figure(page, 'odd')).toContainText('From -1 to -1. Not finite: 2.');
  await expect(figure(page, 'empty')).toContainText('It has no values.');
  await expect(output(page)).toContainText('As traced: 202 nodes, of which the first 150 are drawn');
  await expect(opsIn(page, 'As traced')).toHaveCount(150);
});

test('code that goes on after its last line is waited for, and its console shows', async () => {
  await run(
    page,
    `async function main() {
       await new Promise((resolve) => setTimeout(resolve, 200));
       for (let i = 0; i < 60; i++) console.log(await gw.add(i, 1).item());
       console.table([{ a: 1, b: '<b>' }, { a: 2 }]);
       console.log('last');
     }
     main();`,
  );
  await expect(status(page)).toContainText('Done');
  expect(await output(page).getByRole('row').allTextContents()).toEqual(['(index)ab', '01<b>', '12']);
  await expect(output(page).getByText('last')).toBeInViewport();
});

test('an endless loop can be stopped, and its draft survives a reload without running', async () => {
  await run(page, "show('tensors ' + gw.memory().numTensors);\nfor (let i = 0; ; i++) console.log(i);");
  await expect(output(page)).toContainText('The rest are left out');
  await expect(output(page).locator('> *').first()).toHaveText('tensors 0');
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Shift+Tab');
  await expect(button(page, 'Stop')).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(status(page)).toHaveText('Stopped');

  await page.reload();
  await expect(status(page)).toHaveText('Ready');
  await expect(editor(page)).toContainText('console.log(i)');
  await button(page, 'Restore').click();
  await expect(editor(page)).toContainText('nn.fit');
});
