// Gives Dawn an adapter on a machine with no GPU, from the software driver that ships with Chromium.

import { spawnSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { findChromium } from './chromium.js';

const DRIVER = 'vk_swiftshader_icd.json';

// A process reads the Vulkan settings once, so each try needs its own.
const PROBE = `
  import { create } from 'webgpu';
  const gpu = create([]);
  process.exit((await gpu.requestAdapter()) ? 0 : 1);`;

const probe = (env) =>
  spawnSync(process.execPath, ['--input-type=module', '--eval', PROBE], { env, cwd: import.meta.dirname });

function withSwiftShader(env) {
  const executable = realpathSync(findChromium());
  // A distribution's executable is a script in bin/, and the browser itself is in lib/.
  const folders = [dirname(executable), join(dirname(executable), '../lib', basename(executable))];
  const folder = folders.find((each) => existsSync(join(each, DRIVER)));
  if (!folder)
    throw new Error(`Dawn found no adapter, and ${executable} has no ${DRIVER}. Set VK_DRIVER_FILES`);
  // The same folder holds a Vulkan loader, which a machine with no GPU often lacks.
  const LD_LIBRARY_PATH = [env.LD_LIBRARY_PATH, folder].filter(Boolean).join(delimiter);
  return { VK_DRIVER_FILES: join(folder, DRIVER), ...env, LD_LIBRARY_PATH };
}

/** The environment in which Dawn has an adapter. Throws if there is none, so that no test is skipped. */
export function dawnEnvironment() {
  const plain = { XDG_RUNTIME_DIR: tmpdir(), ...process.env };
  if (probe(plain).status === 0) return plain;
  const software = withSwiftShader(plain);
  const { status, stderr } = probe(software);
  if (status !== 0) throw new Error(`Dawn found no adapter in ${software.VK_DRIVER_FILES}\n${stderr}`);
  return software;
}
