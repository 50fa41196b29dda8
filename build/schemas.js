// Writes a *_pb.ts beside each .proto file in src/. The generators take 130 MB and are seldom needed, so npx fetches
// them here, and they are no development dependencies.

import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const GENERATORS = ['@bufbuild/buf@1.76.0', '@bufbuild/protoc-gen-es@2.17.0'];
const plugin = { local: 'protoc-gen-es', out: 'src', opt: ['target=ts', 'import_extension=js'] };
const template = JSON.stringify({ version: 'v2', plugins: [plugin] });

const packages = GENERATORS.map((name) => `--package=${name}`);
execFileSync('npx', ['--yes', ...packages, 'buf', 'generate', 'src', '--template', template], {
  stdio: 'inherit',
});

// The generated code passes the linter, which would therefore report its disable comment as unused.
for (const path of readdirSync('src', { recursive: true }).filter((name) => name.endsWith('_pb.ts')))
  writeFileSync(`src/${path}`, readFileSync(`src/${path}`, 'utf8').replace('/* eslint-disable */\n', ''));
