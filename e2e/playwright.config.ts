import { defineConfig } from '@playwright/test';
import { CHROMIUM_FLAGS, findChromium } from '../test/setup/chromium.js';

const SITE = 'node_modules/.cache/demo';

/** Playwright matches these against a test's file name as well as its tags. */
const SLOW = /@slow|(bundlers|cluster|demo-\w+|faults|guides|io[\w-]*|manual|node|pixels|types)\.spec/;
const SLOWEST = /@all|(demo-gpt|in-thread|queue|worker-file)\.spec/;

export default defineConfig({
  outputDir: '../test-results',
  globalSetup: './support/pack.ts',
  projects: [
    { name: 'quick', grepInvert: [SLOW, SLOWEST] },
    { name: 'slow', grep: SLOW, grepInvert: SLOWEST },
    { name: 'all', grep: SLOWEST },
  ],
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  use: {
    baseURL: `http://localhost:${process.env.DEMO_PORT}/`,
    launchOptions: { executablePath: findChromium(), args: CHROMIUM_FLAGS },
  },
  webServer: {
    // The built demo loads several times as fast as the development server's.
    command: `npx vite build --mode test --logLevel error --outDir ${SITE} && npx vite preview --port 0 --outDir ${SITE}`,
    timeout: 180_000,
    cwd: '..',
    env: { NO_COLOR: '1', FORCE_COLOR: '0' },
    wait: { stdout: /localhost:(?<demo_port>\d+)/ },
  },
});
