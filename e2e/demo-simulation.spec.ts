import { expect, test, type Page } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { PLANETS, SIZE, START } from '../demo/simulation/world.js';
import { SLOWEST } from './support/slow.js';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const routeFound = (page: Page) => expect(page.getByRole('status')).toHaveText('Route found');

async function open(page: Page) {
  await page.goto('/demo/simulation/?device=cpu');
  await routeFound(page);
}

/** Where a point of the map is in the window. */
async function onScreen(page: Page, [x, y]: number[]): Promise<[number, number]> {
  await page.locator('#map').scrollIntoViewIfNeeded();
  const box = (await page.locator('#map').boundingBox())!;
  return [box.x + (x / SIZE[0]) * box.width, box.y + (y / SIZE[1]) * box.height];
}

async function markerPosition(page: Page) {
  const [map, marker] = [
    await page.locator('#map').boundingBox(),
    await page.locator('#target').boundingBox(),
  ];
  return [
    ((marker!.x + marker!.width / 2 - map!.x) / map!.width) * SIZE[0],
    ((marker!.y + marker!.height / 2 - map!.y) / map!.height) * SIZE[1],
  ];
}

async function dragTarget(page: Page, to: number[]) {
  await page.mouse.move(...(await onScreen(page, await markerPosition(page))));
  await page.mouse.down();
  await page.mouse.move(...(await onScreen(page, to)), { steps: 5 });
  await page.mouse.up();
}

async function savedThrusts(page: Page) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Save thrusts').click()]);
  const [, ...rows] = readFileSync(await download.path(), 'utf8')
    .trim()
    .split('\n');
  return rows.map((row) => row.split(',').slice(1).map(Number));
}

/** The flight again, in doubles and without Gradwire. */
function replay(thrusts: number[][]) {
  const dt = 1 / thrusts.length;
  let [x, y, vx, vy, clearance] = [...START, 0, 0, Infinity];
  for (let [ax, ay] of thrusts) {
    for (const { centre, radius, mass } of PLANETS) {
      const [dx, dy] = [centre[0] - x, centre[1] - y];
      const pull = mass / Math.hypot(dx, dy, radius) ** 3;
      [ax, ay] = [ax + pull * dx, ay + pull * dy];
      clearance = Math.min(clearance, Math.hypot(dx, dy) - radius, x, y, SIZE[0] - x, SIZE[1] - y);
    }
    [vx, vy] = [vx + ax * dt, vy + ay * dt];
    [x, y] = [x + vx * dt, y + vy * dt];
  }
  return { x, y, speed: Math.hypot(vx, vy), clearance };
}

async function expectLandingAt(page: Page, [x, y]: number[]) {
  await routeFound(page);
  const thrusts = await savedThrusts(page);
  expect(thrusts).toHaveLength(200);
  const end = replay(thrusts);
  // The page promises 0.005, and a pointer is only as exact as a pixel.
  expect(Math.hypot(end.x - x, end.y - y)).toBeLessThan(0.01);
  expect(end.speed).toBeLessThan(0.031);
  expect(end.clearance).toBeGreaterThan(0);
}

const engineState = (page: Page) =>
  page.evaluate(async (url) => {
    const gw = await import(url);
    return { tensors: gw.memory().numTensors, dispatches: (await gw.stats()).dispatches };
  }, '/src/hosts.js');

/** Whether the routes' canvas changes over some frames. */
const isMoving = (page: Page) =>
  page.locator('#routes').evaluate(async (canvas: HTMLCanvasElement) => {
    const afterFrames = async (count: number) => {
      while (count--) await new Promise(requestAnimationFrame);
      return canvas.toDataURL();
    };
    return (await afterFrames(2)) !== (await afterFrames(6));
  });

test(
  'the thrusts that it finds land the probe wherever the target is moved, on one trace',
  SLOWEST,
  async ({ page }) => {
    await open(page);
    const { tensors } = await engineState(page);

    await test.step('a drag to behind the largest planet', async () => {
      await dragTarget(page, [1.1, 0.75]);
      await expectLandingAt(page, [1.1, 0.75]);
    });

    await test.step('the arrow keys', async () => {
      for (const key of ['Shift+ArrowRight', 'Shift+ArrowRight', 'ArrowDown'])
        await page.locator('#map').press(key);
      await expectLandingAt(page, [1.3, 0.775]);
    });

    await test.step('a drag into a planet, which leaves the target above it', async () => {
      const { centre, radius } = PLANETS[1];
      await dragTarget(page, [centre[0], centre[1] - radius / 2]);
      const position = await markerPosition(page);
      expect(position[1]).toBeLessThan(centre[1] - radius);
      await expectLandingAt(page, position);
    });

    await expect(page.locator('#traces')).toHaveText('1');
    const resting = await engineState(page);
    expect(resting.tensors).toBe(tensors);
    await button(page, 'Fly').click();
    expect(await isMoving(page)).toBe(true);
    expect(await engineState(page)).toEqual(resting);
  },
);

test.describe('on a phone that asks for reduced motion', () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, reducedMotion: 'reduce' });

  test('a tap moves the target, the field is drawn, and the probe keeps still', SLOWEST, async ({ page }) => {
    await open(page);
    await page.touchscreen.tap(...(await onScreen(page, [0.2, 0.15])));
    await routeFound(page);
    expect(await isMoving(page)).toBe(false);
    await expectLandingAt(page, [0.2, 0.15]);

    const redAt = (x: number, y: number) =>
      page
        .locator('#field')
        .evaluate(
          (canvas: HTMLCanvasElement, [x, y]) =>
            canvas.getContext('2d')!.getImageData(x * canvas.width, y * canvas.height, 1, 1).data[0],
          [x / SIZE[0], y / SIZE[1]],
        );
    const { centre, radius } = PLANETS[2];
    expect(await redAt(centre[0], centre[1] + radius)).toBeGreaterThan(2 * (await redAt(0.02, 0.02)));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });
});
