// The conformance cases through a second WGSL compiler, Firefox's, and on a second driver, lavapipe.

import { once } from 'node:events';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { condaFolder } from '../test/setup/conda.js';
import { findFirefox, openUntil } from './support/firefox.js';
import { DIST, expect, test } from './support/fixtures.js';
import { ROOT } from './support/install.js';
import { SLOWEST } from './support/slow.js';

const MINUTES = 25;

function lavapipe() {
  const folder = condaFolder('lavapipe', ['mesa-lavapipe'], 'leave this test out');
  const drivers = join(folder, 'share/vulkan/icd.d');
  return { VK_DRIVER_FILES: join(drivers, readdirSync(drivers)[0]) };
}

/** Runs in the page, so it can use nothing outside itself. */
async function visit(dist, kernels) {
  const [gw, { runAll }] = await Promise.all(
    [`${dist}/index.js`, '/conformance/run-all.mjs'].map((url) => import(url)),
  );
  const info = await gw.init({ device: 'webgpu', kernels });
  const files = ['cases', 'more-cases'].map(async (name) =>
    (await fetch(`/conformance/${name}.jsonl`)).text(),
  );
  const outcome = await runAll(gw, (await Promise.all(files)).join('\n'));
  const [one, start] = [gw.ones([1]), performance.now()];
  for (let i = 0; i < 200; i++) await gw.read(() => one.add(i));
  return { ...outcome, kernels: info.kernels, readMs: (performance.now() - start) / 200 };
}

// Firefox has no subgroups.
for (const kernels of ['register', 'workgroup']) {
  test(`in Firefox on lavapipe, the ${kernels} kernels pass every check`, SLOWEST, async ({ app, serve }) => {
    test.setTimeout((MINUTES + 2) * 60_000);
    const mailbox = createServer().listen(0, '127.0.0.1');
    await once(mailbox, 'listening');
    const reported = once(mailbox, 'request').then(([request, response]) =>
      json(request).finally(() => response.end()),
    );
    cpSync(join(ROOT, 'test/conformance'), join(app, 'conformance'), { recursive: true });
    writeFileSync(
      join(app, 'firefox.html'),
      `<script type="module">
        const report = await (${visit})('${DIST}', '${kernels}').catch((error) => ({ failures: [String(error)] }));
        const options = { method: 'POST', mode: 'no-cors', body: JSON.stringify(report) };
        fetch('http://127.0.0.1:${(mailbox.address() as AddressInfo).port}', options);
      </script>`,
    );
    const url = `${await serve(app)}/firefox.html`;
    const report = await openUntil(findFirefox(), url, reported, MINUTES * 60_000, lavapipe()).finally(() =>
      mailbox.close(),
    );
    console.log(`${report.checks} checks. One op and its read take ${report.readMs?.toFixed(2)} ms`);
    expect(report).toMatchObject({ failures: [], kernels });
    expect(report.checks).toBeGreaterThan(0);
  });
}
