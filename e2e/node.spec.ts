// The installed package in Node, on a worker thread and Dawn.

import { join } from 'node:path';
import { expect, FITTED, test } from './support/fixtures.js';
import { node } from './support/node.js';

const evaluate = (app: string, script: string) =>
  node(app, ['--input-type=module', '--eval', `import * as gw from 'gradwire'; ${script}`]);

/** Leaves a read waiting on the device. The kernel is compiled first, so that the work is submitted at once. */
const WORK_IN_FLIGHT = `
  const x = gw.randomNormal([512, 512]);
  await x.matMul(x).data();
  x.matMul(x).matMul(x).matMul(x).data();
  await gw.stats();`;

test('a script ends by itself when its work is done, and not before', ({ appWithDawn }) => {
  expect(node(appWithDawn, ['print.js'])).toMatchObject({ status: 0, stdout: FITTED });
});

test('a script that never reads its results ends', ({ appWithDawn }) => {
  expect(evaluate(appWithDawn, 'gw.randomNormal([64, 64]).square().sum();')).toMatchObject({ status: 0 });
});

test('the engine starts again after a shutdown', ({ appWithDawn }) => {
  const script = `
    await gw.add(1, 2).item();
    await gw.shutdown();
    console.log(String(await gw.add(3, 4).item()));
    await gw.shutdown();`;
  expect(evaluate(appWithDawn, script)).toMatchObject({ status: 0, stdout: '7' });
});

test('CommonJS can require the package', ({ appWithDawn }) => {
  const script = `require('gradwire').add(1, 2).item().then((sum) => console.log(String(sum)));`;
  expect(node(appWithDawn, ['--eval', script])).toMatchObject({ status: 0, stdout: '3' });
});

test('an exit with work in flight keeps its code', ({ appWithDawn }) => {
  expect(evaluate(appWithDawn, `${WORK_IN_FLIGHT} process.exit(7);`)).toMatchObject({ status: 7 });
});

test('an exit while the engine starts keeps its code', ({ appWithDawn }) => {
  expect(evaluate(appWithDawn, 'gw.init(); process.exit(7);')).toMatchObject({ status: 7 });
});

test('an exit during a shutdown keeps its code', ({ appWithDawn }) => {
  const script = `${WORK_IN_FLIGHT} gw.shutdown(); process.exit(7);`;
  expect(evaluate(appWithDawn, script)).toMatchObject({ status: 7 });
});

test('a throw with work in flight keeps its code and its message', ({ appWithDawn }) => {
  const result = evaluate(appWithDawn, `${WORK_IN_FLIGHT} throw new RangeError('from the script');`);
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('RangeError: from the script') });
});

test('importing starts no worker and loads no addon, and the first op does', ({ appWithDawn }) => {
  const script = `
    const look = () => {
      const { workers, sharedObjects } = process.report.getReport();
      return { workers: workers.length, dawn: sharedObjects.some((path) => path.endsWith('.node')) };
    };
    await import('gradwire/nn');
    const imported = look();
    await gw.add(1, 2).item();
    console.log(JSON.stringify([imported, look()]));`;
  expect(JSON.parse(evaluate(appWithDawn, script).stdout)).toEqual([
    { workers: 0, dawn: false },
    { workers: 1, dawn: true },
  ]);
});

test('without the webgpu package, the error says to install it', ({ app }) => {
  const stdout = expect.stringMatching(/^UNAVAILABLE .*npm install webgpu/);
  expect(node(app, ['print.js'])).toMatchObject({ status: 0, stdout });
});

// Only where Dawn runs on Vulkan can a test take its drivers away.
if (process.platform === 'linux') {
  test('without an adapter, the error names the drivers that give one', ({ appWithDawn }) => {
    const env = { VK_DRIVER_FILES: join(appWithDawn, 'missing.json') };
    const stdout = expect.stringMatching(/^UNAVAILABLE .*no adapter.*VK_DRIVER_FILES/);
    expect(node(appWithDawn, ['print.js'], env)).toMatchObject({ status: 0, stdout });
  });
}
