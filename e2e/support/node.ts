import { spawnSync } from 'node:child_process';

/** A script that never ends would block the test runner too, so it is killed, and its status is null. */
const HANG_MS = 90_000;

export function node(cwd: string, args: string[], env = {}) {
  // Playwright sets FORCE_COLOR, and Node warns of it where the user has set NO_COLOR.
  const options = {
    cwd,
    env: { ...process.env, FORCE_COLOR: undefined, ...env },
    timeout: HANG_MS,
    killSignal: 'SIGKILL',
  } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { ...options, encoding: 'utf8' });
  return { status, stdout: stdout.trim(), stderr };
}
