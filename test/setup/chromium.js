// Finds the Chromium that the tests and the benchmark drive, and installs one if there is none.

import { chromium } from '@playwright/test';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import which from 'which';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** The first flag gives WebGPU on Linux, by SwiftShader where there is no GPU. */
export const CHROMIUM_FLAGS = ['--enable-unsafe-webgpu', '--disable-background-networking'];

/** Without these, a WebGPU canvas on SwiftShader stays blank. */
export const CANVAS_FLAGS = [
  '--enable-features=Vulkan',
  '--use-angle=swiftshader',
  '--use-vulkan=swiftshader',
  '--use-webgpu-adapter=swiftshader',
];

const installed = () =>
  [...NAMES, chromium.executablePath()].map((name) => which.sync(name, { nothrow: true })).find(Boolean);

const isRootOnDebian = () =>
  process.getuid?.() === 0 &&
  existsSync('/etc/os-release') &&
  /^ID=debian$/m.test(readFileSync('/etc/os-release', 'utf8'));

function install() {
  const options = { stdio: 'inherit', env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  if (isRootOnDebian()) {
    execFileSync('apt-get', ['update'], options);
    execFileSync('apt-get', ['install', '--yes', '--no-install-recommends', 'chromium'], options);
  } else {
    const playwright = createRequire(import.meta.url).resolve('@playwright/test/cli');
    execFileSync(process.execPath, [playwright, 'install', '--no-shell', 'chromium'], options);
  }
}

/** The path of the executable: the one that CHROMIUM_PATH names, else one on PATH, else Playwright's own. */
export function findChromium() {
  if (process.env.CHROMIUM_PATH) return which.sync(process.env.CHROMIUM_PATH);
  if (!installed()) install();
  return installed();
}
