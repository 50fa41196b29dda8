import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

const WORKER_SIDE = ['src/worker/**', 'src/devices/**'];

/** Forbids every import whose path matches, a dynamic one too. */
const boundary = (files, ignores, pattern, message) => ({
  files,
  ignores,
  rules: {
    'no-restricted-imports': ['error', { patterns: [{ regex: pattern.source, message }] }],
    'no-restricted-syntax': ['error', { selector: `ImportExpression[source.value=${pattern}]`, message }],
  },
});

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
  boundary(
    ['src/**'],
    [...WORKER_SIDE, 'src/exchange/in-thread.ts'],
    /\/(worker|devices)\/(?!.*\?script$)/,
    'The page reaches the worker only by messages. What both need belongs in protocol/.',
  ),
  boundary(
    WORKER_SIDE,
    [],
    /^gradwire|\.\.\/(index\.js|(core|ops|autodiff|trace|hosts|nn|io|exchange|graph|debug|cluster)\/)/,
    'The worker never imports the page. What both need belongs in protocol/.',
  ),
  boundary(['src/protocol/**'], [], /^gradwire|^\.\.\//, 'protocol/ imports neither side.'),
  boundary(['demo/**'], [], /^[./]+(src|dist|shaders)\//, "The demo uses only 'gradwire' and its subpaths."),
);
