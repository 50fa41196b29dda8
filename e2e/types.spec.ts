// The installed package's declarations, under the settings that users' projects have.

import { join } from 'node:path';
import { expect, test } from './support/fixtures.js';
import { ROOT } from './support/install.js';
import { node } from './support/node.js';

const TSC = join(ROOT, 'node_modules/typescript/bin/tsc');
const STRICT = '--strict --skipLibCheck false --declaration --target es2022 --outDir compiled'.split(' ');
const NODE_TYPES = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];

const projects = {
  'a bundled page': ['--module', 'esnext', '--moduleResolution', 'bundler', '--lib', 'es2022,dom'],
  'Node, with its types and no DOM': ['--module', 'node16', '--lib', 'es2022', ...NODE_TYPES],
  'a project with only the language': ['--module', 'node16', '--lib', 'es2022'],
};

for (const [name, options] of Object.entries(projects)) {
  test(`the types compile for ${name}`, ({ app }) => {
    expect(node(app, [TSC, ...STRICT, ...options, 'typed.ts'])).toMatchObject({ status: 0, stdout: '' });
  });
}
