import { defineConfig } from '@playwright/test';
import { CHROMIUM_FLAGS, findChromium } from '../test/setup/chromium.js';

export default defineConfig({
  outputDir: '../test-results',
  // A software adapter takes every core, so tests side by side would only slow each other.
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: 'list',
  use: {
    baseURL: `http://localhost:${process.env.DEMO_PORT}/`,
    launchOptions: { executablePath: findChromium(), args: CHROMIUM_FLAGS },
  },
  webServer: {
    // Each run has a port of its own, so Vite need not refuse a second one.
    command: 'npx vite --mode test --port 0 --bypass-lock',
    cwd: '..',
    env: { NO_COLOR: '1', FORCE_COLOR: '0' },
    wait: { stdout: /localhost:(?<demo_port>\d+)/ },
  },
});
