// The installed package in Node: by itself on the CPU, and with Dawn on WebGPU.

import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, FITTED, test } from './support/fixtures.js';
import { node } from './support/node.js';

const evaluate = (app: string, script: string) =>
  node(app, ['--input-type=module', '--eval', `import * as gw from 'gradwire'; ${script}`]);

/** Leaves a read waiting on the device. The kernel is compiled first, so that the work is submitted at once. */
const WORK_IN_FLIGHT = {
  webgpu: `
    const x = gw.randomNormal([512, 512]);
    await x.matMul(x).data();
    x.matMul(x).matMul(x).matMul(x).data();
    await gw.stats();`,
  // This would take far longer than a script is given, so an exit that waited for it would be killed.
  cpu: `
    let x = gw.eye(4096);
    await x.sum().item();
    for (let step = 0; step < 1000; step++) x = gw.tidy(() => [x.matMul(x), x.dispose()][0]);
    x.data().catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, 100));`,
};

for (const device of ['cpu', 'webgpu'] as const) {
  test.describe(`on ${device}`, () => {
    const it = test.extend<{ project: string }>({
      project: ({ app, appWithDawn }, use) => use(device === 'cpu' ? app : appWithDawn),
    });
    const start = `gw.init({ device: '${device}', threads: 3 });`;
    const busy = start + WORK_IN_FLIGHT[device];

    it('a script ends by itself when its work is done, and not before', ({ project }) => {
      expect(node(project, ['print.js', device])).toMatchObject({ status: 0, stdout: FITTED });
    });

    it('a script that never reads its results ends', ({ project }) => {
      const script = `${start} gw.randomNormal([64, 64]).square().sum();`;
      expect(evaluate(project, script)).toMatchObject({ status: 0 });
    });

    it('the engine starts again after a shutdown', ({ project }) => {
      const round = `${start} console.log(String(await gw.add(3, 4).item())); await gw.shutdown();`;
      expect(evaluate(project, round + round)).toMatchObject({ status: 0, stdout: '7\n7' });
    });

    for (const [when, script] of Object.entries({
      'with work in flight': busy,
      'while the engine starts': start,
      'during a shutdown': `${busy} gw.shutdown();`,
    })) {
      it(`an exit ${when} keeps its code`, ({ project }) => {
        expect(evaluate(project, `${script} process.exit(7);`)).toMatchObject({ status: 7 });
      });
    }

    it('a throw with work in flight keeps its code and its message', ({ project }) => {
      const stderr = expect.stringContaining('RangeError: from the script');
      const script = `${busy} throw new RangeError('from the script');`;
      expect(evaluate(project, script)).toMatchObject({ status: 1, stderr });
    });
  });
}

test("with only the package, 'auto' takes the CPU and a thread a core, and says why", ({ app }) => {
  expect(node(app, ['print.js'])).toMatchObject({ status: 0, stdout: FITTED });
  expect(JSON.parse(evaluate(app, 'console.log(JSON.stringify(await gw.init()));').stdout)).toMatchObject({
    device: 'cpu',
    threads: Math.min(availableParallelism(), 16),
    reason: expect.stringContaining('npm install webgpu'),
  });
});

test("an exit while 'auto' chooses keeps its code", ({ app, appWithDawn }) => {
  for (const project of [app, appWithDawn])
    expect(evaluate(project, 'gw.init(); process.exit(7);')).toMatchObject({ status: 7 });
});

test('CommonJS can require the package', ({ app }) => {
  const script = `require('gradwire').add(1, 2).item().then((sum) => console.log(String(sum)));`;
  expect(node(app, ['--eval', script])).toMatchObject({ status: 0, stdout: '3' });
});

test('importing starts no worker, and only WebGPU loads the addon', ({ appWithDawn }) => {
  const script = `
    const look = () => {
      const { workers, sharedObjects } = process.report.getReport();
      return { workers: workers.length, dawn: sharedObjects.some((path) => path.endsWith('.node')) };
    };
    await import('gradwire/nn');
    const imported = look();
    await gw.init({ device: 'cpu', threads: 1 });
    const onCpu = look();
    await gw.to(1, 'webgpu').item();
    console.log(JSON.stringify([imported, onCpu, look()]));`;
  expect(JSON.parse(evaluate(appWithDawn, script).stdout)).toEqual([
    { workers: 0, dawn: false },
    { workers: 1, dawn: false },
    { workers: 1, dawn: true },
  ]);
});

test('without the webgpu package, asking for WebGPU says to install it', ({ app }) => {
  const stdout = expect.stringMatching(/^UNAVAILABLE .*npm install webgpu/);
  expect(node(app, ['print.js', 'webgpu'])).toMatchObject({ status: 0, stdout });
});

// Only where Dawn runs on Vulkan can a test take its drivers away.
if (process.platform === 'linux') {
  test("without an adapter, the error names the drivers that give one, and 'auto' goes on", ({
    appWithDawn,
  }) => {
    const env = { VK_DRIVER_FILES: join(appWithDawn, 'missing.json') };
    const stdout = expect.stringMatching(/^UNAVAILABLE .*no adapter.*VK_DRIVER_FILES/);
    expect(node(appWithDawn, ['print.js', 'webgpu'], env)).toMatchObject({ status: 0, stdout });
    expect(node(appWithDawn, ['print.js'], env)).toMatchObject({ status: 0, stdout: FITTED });
  });
}
