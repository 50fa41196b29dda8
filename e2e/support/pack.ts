// Packs the package once for all of a run's workers.

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { copySource, pack } from './install.js';

export default function setUp() {
  // CI has packed it already.
  if (process.env.GRADWIRE_TARBALL) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'gradwire-'));
  process.env.GRADWIRE_TARBALL = pack(copySource(join(folder, 'source')));
  return () => rmSync(folder, { recursive: true });
}
