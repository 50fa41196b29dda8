// The optional packages that only Node needs.

import { createRequire } from 'node:module';
import { GradwireError } from '../protocol/status.js';

const require = createRequire(import.meta.url);

export function pathOfPeer(name: string): string {
  try {
    return require.resolve(name);
  } catch {
    throw new GradwireError(
      'FAILED_PRECONDITION',
      `it needs the package ${name}. Add it with: npm install ${name}`,
    );
  }
}

export const loadPeer = <T>(name: string): T => require(pathOfPeer(name)) as T;
