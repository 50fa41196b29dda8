// Installs Mesa's software adapter. Unlike SwiftShader it has `shader-f16`, and it is a second shader compiler.

import { resolve } from 'node:path';
import { condaFolder } from './conda.js';

const DRIVER = `share/vulkan/icd.d/lvp_icd.${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.json`;

export const lavapipeDriver =
  process.env.GRADWIRE_LAVAPIPE ??
  resolve(import.meta.dirname, '../../node_modules/.cache/gradwire-lavapipe', DRIVER);

export function setup() {
  if (!process.env.GRADWIRE_LAVAPIPE)
    condaFolder('lavapipe', ['mesa-lavapipe'], "set GRADWIRE_LAVAPIPE to the path of lavapipe's ICD file");
}
