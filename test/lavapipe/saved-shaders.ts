import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** The SPIR-V of each shader that lavapipe is given while `work` runs. */
export async function savedShaders(work) {
  const folder = process.env.MESA_SPIRV_DUMP_PATH;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await work();
  return readdirSync(folder).map((name) => readFileSync(join(folder, name)));
}
