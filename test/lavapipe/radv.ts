// Asks RADV, Mesa's driver for AMD's GPUs, what a shader needs on a Radeon RX 6800. It needs no such GPU.

import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

const DRIVERS = '/usr/share/vulkan/icd.d';
const PACKAGES = ['gcc', 'libc6-dev', 'libvulkan-dev', 'mesa-vulkan-drivers'];
const compiler = resolve(import.meta.dirname, '../../node_modules/.cache/gradwire-radv-compile');

const [OP_ENTRY_POINT, OP_EXECUTION_MODE, MAXIMALLY_RECONVERGES] = [15, 16, 6023];

const findDriver = () =>
  existsSync(DRIVERS) && readdirSync(DRIVERS).find((name) => name.startsWith('radeon'));

export function buildCompiler() {
  if (!findDriver() || !existsSync('/usr/include/vulkan') || !existsSync('/usr/bin/gcc')) {
    if (process.getuid() !== 0) throw new Error(`Install these of Debian's packages: ${PACKAGES.join(', ')}`);
    const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    execFileSync('apt-get', ['update'], options);
    execFileSync('apt-get', ['install', '--yes', '--no-install-recommends', ...PACKAGES], options);
  }
  execFileSync('gcc', [join(import.meta.dirname, 'compile.c'), '-lvulkan', '-o', compiler]);
}

function* instructionsOf(words) {
  for (let at = 5; at < words.length; at += words[at] >>> 16) yield words.slice(at, at + (words[at] >>> 16));
}

const opcodeOf = ([first]) => first & 0xffff;

export function statisticsOf(spirv) {
  const words = new Uint32Array(new Uint8Array(spirv).buffer);
  // Debian 12's driver is older than this mode.
  const instructions = [...instructionsOf(words)].filter(
    (each) => opcodeOf(each) !== OP_EXECUTION_MODE || each[2] !== MAXIMALLY_RECONVERGES,
  );
  const entry = instructions.find((each) => opcodeOf(each) === OP_ENTRY_POINT);
  const [name] = new TextDecoder().decode(entry.subarray(3)).split('\0');
  const { status, stdout, stderr } = spawnSync(compiler, [name], {
    input: Buffer.concat([words.slice(0, 5), ...instructions].map(({ buffer }) => Buffer.from(buffer))),
    encoding: 'utf8',
    env: {
      VK_DRIVER_FILES: join(DRIVERS, findDriver()),
      RADV_FORCE_FAMILY: 'navi21',
      RADV_DEBUG: 'shaderstats,nocache',
    },
  });
  if (status !== 0) throw new Error(`RADV did not compile the shader: ${stderr}`);
  const figure = (title) => Number(`${stdout}${stderr}`.match(new RegExp(`^${title}: (\\d+)`, 'm'))[1]);
  return {
    registers: figure('VGPRs'),
    spilledBytes: figure('Scratch size'),
    workgroupBytes: figure('LDS size'),
    waves: figure('Subgroups per SIMD'),
  };
}
