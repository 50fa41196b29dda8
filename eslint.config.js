import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';
import { noImportCircles } from './build/no-import-circles.js';

/** Each folder of src/ may import only those before it in its thread's list. */
const PAGE_SIDE = [
  'protocol',
  'core',
  'ops',
  'autodiff',
  'trace',
  'nn',
  'graph',
  'debug',
  'exchange',
  'io',
  'models',
  'hosts',
  'cluster',
];
const WORKER_SIDE = ['protocol', 'devices', 'worker'];

/** These put an engine together, so they import the worker's side. */
const ENGINE_ENTRIES = ['src/hosts/*-worker.ts', 'src/exchange/in-thread-engine.ts'];

function layer(folder, side) {
  const allowed = side.slice(0, side.indexOf(folder) + 1);
  const others = [...PAGE_SIDE, ...WORKER_SIDE].filter((other) => !allowed.includes(other));
  const message = `${folder}/ may import only ${allowed.join(', ')}. What both threads need belongs in protocol/.`;
  const restrict = (depth) => {
    const pattern = `^(\\.\\./){${depth}}(${others.join('|')})/`;
    return {
      files: [`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`],
      ignores: ENGINE_ENTRIES,
      rules: {
        '@typescript-eslint/no-restricted-imports': [
          'error',
          { patterns: [{ regex: pattern, message, allowTypeImports: true }] },
        ],
      },
    };
  };
  return [1, 2, 3, 4].map(restrict);
}

export default defineConfig(
  globalIgnores(['**/dist/', 'docs/api/', 'test-results/', '.gpu-kit/']),
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
    rules: {
      // Playwright reads which fixtures a function needs from its pattern, which may be empty.
      'no-empty-pattern': ['error', { allowObjectPatternsAsParameters: true }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['{src,demo,bench,build}/**/*.ts', 'vite.config.ts'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/explicit-module-boundary-types': 'error',
    },
  },
  {
    files: ['{src,demo}/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
    },
  },
  { files: ['test/conformance/**'], rules: { 'preserve-caught-error': 'off' } },
  {
    files: ['src/**/*.ts'],
    plugins: { gradwire: { rules: { 'no-import-circles': noImportCircles } } },
    rules: { 'gradwire/no-import-circles': 'error' },
  },
  ...[PAGE_SIDE, WORKER_SIDE].flatMap((side) => side.map((folder) => layer(folder, side))),
  {
    files: ['demo/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^[./]+(src|dist|shaders)/',
              message: "The demo uses only 'gradwire' and its subpaths.",
            },
          ],
        },
      ],
    },
  },
);
