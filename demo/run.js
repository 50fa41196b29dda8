// Runs a TypeScript file in Node, against the package's source: node demo/run.js FILE [ARGUMENTS]

import { resolve } from 'node:path';
import process from 'node:process';
import { loadConfigFromFile, runnerImport } from 'vite';

const [file] = process.argv.splice(2, 1);
const configFile = resolve(import.meta.dirname, '../vite.config.ts');
const { config } = await loadConfigFromFile({ command: 'serve', mode: 'node' }, configFile);
await runnerImport(resolve(file), config);
