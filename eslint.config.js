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
  'linalg',
  'nn',
  'graph',
  'debug',
  'exchange',
  'io',
  'models',
  'text',
  'hosts',
  'cluster',
];
const WORKER_SIDE = ['protocol', 'devices', 'worker'];

const WORKER_FILES = ['src/worker/**', 'src/devices/**'];

/** These put an engine together, so they import the worker's side. */
const ENGINE_ENTRIES = ['src/hosts/*-worker.ts', 'src/exchange/in-thread-engine.ts'];

/** Forbids every import whose path matches, a dynamic one or one of types too. */
const boundary = (files, ignores, pattern, message) => ({
  files,
  ignores,
  rules: {
    'no-restricted-imports': ['error', { patterns: [{ regex: pattern.source, message }] }],
    'no-restricted-syntax': ['error', { selector: `ImportExpression[source.value=${pattern}]`, message }],
  },
});

function layer(folder, side) {
  const allowed = side.slice(0, side.indexOf(folder) + 1);
  const others = side.slice(allowed.length);
  const message = `${folder}/ may import only ${allowed.join(', ')}.`;
  const restrict = (depth) => {
    const pattern = `^(\\.\\./){${depth}}(${others.join('|')})/`;
    return {
      files: [`src/${folder}/${'*/'.repeat(depth - 1)}*.ts`],
      rules: {
        '@typescript-eslint/no-restricted-imports': [
          'error',
          { patterns: [{ regex: pattern, message, allowTypeImports: true }] },
        ],
      },
    };
  };
  return others.length > 0 ? [1, 2, 3, 4].map(restrict) : [];
}

export default defineConfig(
  globalIgnores(['**/dist/', 'docs/api/', 'test-results/']),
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
  ...[PAGE_SIDE, WORKER_SIDE].flatMap((side) => side.slice(1).map((folder) => layer(folder, side))),
  boundary(
    ['src/**'],
    [...WORKER_FILES, ...ENGINE_ENTRIES],
    /\/(worker|devices)\/(?!.*\?script$)/,
    'The page reaches the worker only by messages. What both need belongs in protocol/.',
  ),
  boundary(
    [...WORKER_FILES, 'src/hosts/*-worker.ts'],
    [],
    new RegExp(`^gradwire|\\.\\./(index\\.js|(${PAGE_SIDE.slice(1).join('|')})/)`),
    'The worker never imports the page. What both need belongs in protocol/.',
  ),
  boundary(['src/protocol/*'], [], /^gradwire|^\.\.\//, 'protocol/ imports neither side.'),
  boundary(['src/protocol/*/*'], [], /^gradwire|^\.\.\/\.\.\//, 'protocol/ imports neither side.'),
  boundary(['demo/**'], [], /^[./]+(src|dist|shaders)\//, "The demo uses only 'gradwire' and its subpaths."),
);
