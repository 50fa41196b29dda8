// The installed `gradwire serve` with a page and a script as its clients, and groups of tabs.

import { spawn } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { FACTS } from '../test/cluster/group-facts.js';
import { DIST, expect, test as base } from './support/fixtures.js';
import { createApp, ROOT } from './support/install.js';
import { node } from './support/node.js';

const COMMAND = 'node_modules/.bin/gradwire';

const test = base.extend<object, { served: { folder: string; url: string; token: string } }>({
  served: [
    async ({ scratch }, use) => {
      const folder = createApp(join(scratch, 'app-with-ws'), process.env.GRADWIRE_TARBALL!);
      symlinkSync(join(ROOT, 'node_modules/ws'), join(folder, 'node_modules/ws'), 'junction');
      const server = spawn(join(folder, COMMAND), ['serve', '--port', '0'], {
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
      const lastWord = async () => (await lines.next()).value.split(' ').at(-1);
      await use({ folder, url: await lastWord(), token: await lastWord() });
      server.kill();
    },
    { scope: 'worker' },
  ],
});

test('a page trains on a remote device, sends it pixels and draws from it', async ({ gw, served }) => {
  const seen = await gw.evaluate(
    async (gw, [dist, { url, token }]) => {
      const { connectRemote } = await import(`${dist}/cluster.js`);
      const refusal = await connectRemote('remote:a', url, { token: 'another' }).catch(({ code }) => code);
      const { name } = await connectRemote('remote:a', url, { token });
      const weights = gw.withDevice(name, () => gw.variable([1, 2]));
      gw.jit((target) =>
        weights.assignSub(
          gw
            .grad((w) => w.sub(target).square().sum())(weights)
            .mul(0.25),
        ),
      )(gw.tensor([3, 6]));

      const bitmap = await createImageBitmap(new ImageData(Uint8ClampedArray.of(10, 20, 30, 255), 1, 1));
      const image = gw.withDevice(name, () => gw.browser.fromPixels(bitmap));
      const canvas = document.createElement('canvas');
      await gw.browser.draw(image.add(gw.scalar(1, 'int32')), canvas);
      const pixels = [...(await gw.browser.toPixels(image))];
      return {
        refusal,
        devices: [weights.device, image.device],
        weights: await weights.array(),
        pixels,
        drawn: await gw.browser.fromPixels(canvas).array(),
      };
    },
    [DIST, served] as const,
  );
  expect(seen).toEqual({
    refusal: 'UNAUTHENTICATED',
    devices: ['remote:a', 'remote:a'],
    weights: [2, 4],
    pixels: [10, 20, 30, 255],
    drawn: [[[11, 21, 31]]],
  });
});

test('a script waits for its remote work, and then ends by itself', ({ served: { folder, url, token } }) => {
  const script = `
    import * as gw from 'gradwire';
    import { connectRemote } from 'gradwire/cluster';
    const { name } = await connectRemote('remote:a', '${url}', { token: '${token}' });
    gw.tensor([1, 2]).to(name).sum().item().then(console.log);`;
  expect(node(folder, ['--input-type=module', '-e', script], { NO_COLOR: '1' })).toMatchObject({
    status: 0,
    stdout: '3',
  });
});

test('the command says what is missing or wrong', ({ app, served }) => {
  const failure = (status: number, message: RegExp) => ({ status, stderr: expect.stringMatching(message) });
  expect(node(app, [COMMAND, 'serve'])).toMatchObject(failure(1, /npm install ws/));
  expect(node(app, [COMMAND])).toMatchObject(failure(2, /^Usage/));
  expect(node(served.folder, [COMMAND, 'serve', '--port', new URL(served.url).port])).toMatchObject(
    failure(1, /address already in use/),
  );
});

test('a group in a page does all that one on etcd does', async ({ gw, app }) => {
  cpSync(join(ROOT, 'test/cluster/group-facts.js'), join(app, 'group-facts.js'));
  const seen = await gw.evaluate(async (_, dist) => {
    const [{ joinGroup }, { FACTS }] = await Promise.all(
      [`${dist}/cluster.js`, '/group-facts.js'].map((url) => import(url)),
    );
    const results = {};
    for (const [fact, [, observe]] of Object.entries(FACTS))
      results[fact] = await observe((name, options) => joinGroup(fact, { name, ...options }));
    return results;
  }, DIST);
  expect(seen).toEqual(
    Object.fromEntries(Object.entries(FACTS).map(([fact, [expected]]) => [fact, expected])),
  );
});

test('two tabs meet at a barrier, and one leads when the other is closed', async ({
  context,
  serve,
  app,
}) => {
  const origin = await serve(app);
  async function open(name: string) {
    const page = await context.newPage();
    await page.goto(`${origin}/empty.html`);
    const join = async ([dist, name]) =>
      (await import(`${dist}/cluster.js`)).joinGroup('run', { name, members: ['a', 'b'] });
    return { page, group: await page.evaluateHandle(join, [DIST, name]) };
  }
  const [a, b] = [await open('a'), await open('b')];
  const leads = ({ group }) => group.evaluate((own) => own.isLeader());
  await Promise.all(
    [a, b].map(({ group }) =>
      group.evaluate((own) => own.set(`said/${own.name}`, 'hello').then(() => own.barrier('start'))),
    ),
  );
  expect([await leads(a), await leads(b)]).toEqual([true, false]);
  await a.page.close();
  await expect.poll(() => leads(b)).toBe(true);
  expect(await b.group.evaluate((own) => own.tryGet('said/a'))).toBe('hello');
});
