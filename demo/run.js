// Runs a TypeScript file in Node, against the package's source: node demo/run.js FILE [ARGUMENTS]

import { resolve } from 'node:path';
import process from 'node:process';
import { runnerImport } from 'vite';

const [file] = process.argv.splice(2, 1);
const { module: config } = await runnerImport(resolve(import.meta.dirname, '../vite.config.ts'));
await runnerImport(resolve(file), config.fromSource('node'));
