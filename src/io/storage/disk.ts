// Paths in Node.

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { dirname, join, parse, resolve, sep } from 'node:path';
import { GradwireError } from '../../protocol/status.js';
import type { StorageBackend, StoredFile } from './backend.js';
import { CHUNK_BYTES, readingAhead, type Chunks } from './chunks.js';
import { Place } from './place.js';

async function open(path: string): Promise<StoredFile> {
  const file = await fs.open(path);
  return {
    size: (await file.stat()).size,
    read(start, end) {
      // Fresh memory costs more than the read, so two buffers take turns.
      const buffers: Uint8Array[] = [];
      return readingAhead(start, end, async (from, to) => {
        const buffer = (buffers[((from - start) / CHUNK_BYTES) % 2] ??= new Uint8Array(to - from));
        return buffer.subarray(0, (await file.read(buffer, 0, to - from, from)).bytesRead);
      });
    },
    close: () => file.close(),
  };
}

async function write(path: string, chunks: Chunks): Promise<void> {
  const target = await fs.realpath(path).catch(() => path);
  const mode = (await fs.stat(target).catch(() => undefined))?.mode;
  const partial = join(dirname(target), `.${randomUUID()}.partial`);
  const file = await fs.open(partial, 'wx', mode);
  try {
    await fs.writeFile(file, chunks);
    // Otherwise a power cut could keep the new name and lose the bytes.
    await file.sync();
    await file.close();
    await fs.rename(partial, target);
  } catch (error) {
    await file.close();
    await fs.rm(partial, { force: true });
    throw error;
  }
}

const diskAt = (root: string): StorageBackend => ({
  async stat(path) {
    const stats = await fs.stat(root + path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
    });
    if (!stats) return undefined;
    if (stats.isDirectory()) return { kind: 'folder', size: 0 };
    if (stats.isFile()) return { kind: 'file', size: stats.size };
    throw new GradwireError('FAILED_PRECONDITION', 'it is neither a file nor a folder');
  },
  open: (path) => open(root + path),
  write: (path, chunks) => write(root + path, chunks),
  list: (path) => fs.readdir(root + path),
  mkdir: (path) => fs.mkdir(root + path),
  remove: async (path) => ((await fs.lstat(root + path)).isDirectory() ? fs.rmdir : fs.unlink)(root + path),
  rename: (from, to) => fs.rename(root + from, root + to),
});

/** One for each drive. */
const disks = new Map<string, StorageBackend>();

export function placeOnDisk(path: string): Place {
  const absolute = resolve(path);
  const { root } = parse(absolute);
  const disk = disks.get(root) ?? diskAt(root);
  disks.set(root, disk);
  return new Place(disk, root, absolute.slice(root.length).replaceAll(sep, '/'));
}
