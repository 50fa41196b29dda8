// Launches Firefox plainly. Playwright cannot drive a stock build, and under Puppeteer nested workers may hang.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';

/** A new profile calls many services of its own. */
const OFFLINE_PREFERENCES = {
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.aboutwelcome.enabled': false,
  'browser.newtabpage.enabled': false,
  'browser.region.network.url': '',
  'browser.safebrowsing.blockedURIs.enabled': false,
  'browser.safebrowsing.downloads.enabled': false,
  'browser.safebrowsing.malware.enabled': false,
  'browser.safebrowsing.phishing.enabled': false,
  'browser.search.update': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'browser.topsites.contile.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'datareporting.usage.uploadEnabled': false,
  'dom.push.connection.enabled': false,
  'extensions.getAddons.cache.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'extensions.update.enabled': false,
  'media.gmp-manager.updateEnabled': false,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  // Any service that the list misses finds no host. The tests' own address is a number.
  'network.dns.disabled': true,
  'network.proxy.type': 0,
  'network.trr.mode': 5,
};

/** Set when a test names a Vulkan driver. */
const WEBGPU_PREFERENCES = { 'dom.webgpu.enabled': true, 'gfx.webgpu.ignore-blocklist': true };

/** The path of the executable: the one that FIREFOX_PATH names, else one on PATH. */
export function findFirefox() {
  const names = process.env.FIREFOX_PATH ? [process.env.FIREFOX_PATH] : ['firefox-esr', 'firefox'];
  const path = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (path) return path;
  throw new Error(
    `Firefox is missing: found no ${names.join(' or ')}. Run apt-get install firefox-esr, or set FIREFOX_PATH`,
  );
}

/** Keeps `url` open until `outcome` settles, and gives its value. It rejects if Firefox ends first, or time runs out. */
export async function openUntil<T>(
  firefox: string,
  url: string,
  outcome: Promise<T>,
  timeout: number,
  env = {},
) {
  const profile = mkdtempSync(join(tmpdir(), 'gradwire-firefox-'));
  const lines = Object.entries({
    ...OFFLINE_PREFERENCES,
    ...('VK_DRIVER_FILES' in env && WEBGPU_PREFERENCES),
  }).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
  writeFileSync(join(profile, 'user.js'), lines.join(''));

  const browser = spawn(firefox, ['--headless', '--no-remote', '--profile', profile, url], {
    // Without this, a release build ignores services.settings.server.
    env: { ...process.env, ...env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
    stdio: ['ignore', 'ignore', 'pipe'],
    timeout,
  });
  let log = '';
  browser.stderr.on('data', (text) => (log += text));
  const exit = once(browser, 'exit');
  const failure = exit.then(([code, signal]) => {
    const cause = browser.killed ? `ran for ${timeout / 1000} s` : `ended with ${signal ?? `code ${code}`}`;
    throw new Error(`Firefox ${cause}, and the page reported nothing.\n${log}`);
  });
  try {
    return await Promise.race([outcome, failure]);
  } finally {
    browser.kill();
    await exit;
    rmSync(profile, { recursive: true, maxRetries: 5 });
  }
}
