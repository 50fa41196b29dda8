// What an install puts in a user's project.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, FITTED, test } from './support/fixtures.js';
import { addDawn, copySource, createApp, run } from './support/install.js';
import { node } from './support/node.js';
import { SLOWEST } from './support/slow.js';

const installed = (app: string, path = '') => join(app, 'node_modules/gradwire', path);

const contentsOfDist = (app: string) =>
  Object.fromEntries(
    readdirSync(installed(app, 'dist')).map((name) => [
      name,
      readFileSync(installed(app, `dist/${name}`), 'utf8'),
    ]),
  );

test("the tarball holds code and notices, and none of the demo's data", ({ app }) => {
  const files = readdirSync(installed(app), { recursive: true, encoding: 'utf8' });
  const expected =
    /^(dist|dist.[\w-]+\.(js|js\.map|d\.ts|md)|LICENSE|CHANGELOG\.md|README\.md|package\.json)$/;
  expect(files).toContain('LICENSE');
  expect(files.filter((file) => !expected.test(file))).toEqual([]);
});

test("a stack trace in Node leads through the source maps to Gradwire's source", ({ app }) => {
  const script = "import { matMul } from 'gradwire'; matMul([[1, 2]], [[1, 2]]);";
  const { stderr } = node(app, ['--enable-source-maps', '--input-type=module', '--eval', script]);
  expect(stderr).toMatch(/src.core.op\.ts:\d+/);
  expect(JSON.parse(contentsOfDist(app)['worker.js.map']).sources).toContainEqual(
    expect.stringContaining('planner.ts'),
  );
});

test('the package brings no other with it', ({ app }) => {
  expect(readdirSync(join(app, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
    'gradwire',
  ]);
});

test("comlink's licence and notice travel with its code", ({ app }) => {
  const dist = contentsOfDist(app);
  expect(dist['THIRD-PARTY-LICENSES.md']).toMatch(/comlink.*Apache License/s);
  for (const name of ['core.js', 'browser-host.js', 'node-worker.js', 'worker.js'])
    expect(dist[name]).toMatch(/Google LLC(\s|\\n)+\* SPDX\S+ Apache-2\.0/);
});

test('a git URL installs the same files as the tarball, and they run', SLOWEST, ({ scratch, app }) => {
  // npm installs every development dependency, to run `prepare`.
  test.slow();
  const source = copySource(join(scratch, 'repository'));
  const settings = ['user.name=test', 'user.email=', 'commit.gpgSign=false'].flatMap((each) => ['-c', each]);
  run(source, 'git', 'init');
  run(source, 'git', 'add', '.');
  run(source, 'git', ...settings, 'commit', '--message', 'The working tree');

  const fromGit = addDawn(createApp(join(scratch, 'app-from-git'), `git+${pathToFileURL(source)}`));
  expect(Object.keys(contentsOfDist(fromGit))).toEqual(Object.keys(contentsOfDist(app)));
  for (const device of ['cpu', 'webgpu'])
    expect(node(fromGit, ['print.js', device])).toMatchObject({ status: 0, stdout: FITTED });
});
