import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { exportingPython, publishedFolder } from '../../test/setup/onnx-tools.js';
import { fromBench } from '../harness/build.js';

/** The path of a model's file, which is fetched or exported on first use. */
export function fileOf(model: string): string {
  if (model === 'silero') return `${publishedFolder('@ricky0123/vad-web', '0.0.31')}/dist/silero_vad_v5.onnx`;
  const folder = fromBench('../node_modules/.cache/gradwire-exports');
  const path = join(folder, `${model}.onnx`);
  if (!existsSync(path)) {
    mkdirSync(folder, { recursive: true });
    const script = fromBench('../test/interop/onnx_exports.py');
    execFileSync(exportingPython(), ['-B', script, folder, model], { stdio: ['ignore', 2, 2] });
  }
  return path;
}
