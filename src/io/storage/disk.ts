// Paths in Node.

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, parse, resolve, sep } from 'node:path';
import { GradwireError } from '../../protocol/status.js';
import type { Backend, StoredFile } from './backend.js';
import { CHUNK_BYTES, readingAhead, type Chunks } from './chunks.js';
import { partialName, withClaim } from './claims.js';
import { removeLeftovers } from './leftovers.js';
import { Place } from './place.js';

const [OWNER_ONLY_FILE, OWNER_ONLY_FOLDER] = [0o600, 0o700];

async function storedOf(file: fs.FileHandle): Promise<StoredFile> {
  return {
    size: (await file.stat()).size,
    read(start, end) {
      // Allocating a buffer costs more than reading into it, so two buffers are reused in turn.
      const buffers: Uint8Array[] = [];
      return readingAhead(start, end, async (from, to) => {
        const buffer = (buffers[((from - start) / CHUNK_BYTES) % 2] ??= new Uint8Array(to - from));
        return buffer.subarray(0, (await file.read(buffer, 0, to - from, from)).bytesRead);
      });
    },
    close: () => file.close(),
  };
}

/** The file has no name, so the system frees it at `close`, or however the process ends. */
export async function temporaryFile(chunks: Chunks): Promise<StoredFile> {
  const path = join(tmpdir(), `gradwire-${randomUUID()}`);
  const file = await fs.open(path, 'wx+', OWNER_ONLY_FILE);
  try {
    await fs.unlink(path);
    await fs.writeFile(file, chunks);
    return await storedOf(file);
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** Without the sync, a power cut could undo this rename and keep a later one. Windows cannot sync a folder. */
async function rename(from: string, to: string): Promise<void> {
  await fs.rename(from, to);
  await fs
    .open(dirname(to))
    .then((folder) => folder.sync().finally(() => folder.close()))
    .catch(() => {});
}

async function write(path: string, chunks: Chunks, isOwnerOnly: boolean): Promise<void> {
  const target = await fs.realpath(path).catch(() => path);
  // The caller has cleaned the folder of the link, but the partial file lies beside the link's target.
  if (target !== path) await removeLeftovers(placeOnDisk(dirname(target)));
  const mode = isOwnerOnly ? OWNER_ONLY_FILE : (await fs.stat(target).catch(() => undefined))?.mode;
  await withClaim(async (claim) => {
    const partial = join(dirname(target), partialName(claim));
    const file = await fs.open(partial, 'wx', mode);
    try {
      await fs.writeFile(file, chunks);
      // Otherwise a power cut could keep the new name and lose the bytes.
      await file.sync();
      await file.close();
      await rename(partial, target);
    } catch (error) {
      await file.close();
      await fs.rm(partial, { force: true });
      throw error;
    }
  });
}

const diskAt = (root: string, isOwnerOnly: boolean): Backend => ({
  ownerOnly: isOwnerOnly ? undefined : diskAt(root, true),
  async stat(path) {
    const stats = await fs.stat(root + path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
    });
    if (!stats) return undefined;
    if (stats.isDirectory()) return { kind: 'folder', size: 0 };
    if (stats.isFile()) return { kind: 'file', size: stats.size };
    throw new GradwireError('FAILED_PRECONDITION', 'it is neither a file nor a folder');
  },
  modifiedAt: async (path) => (await fs.stat(root + path)).mtimeMs,
  open: async (path) => storedOf(await fs.open(root + path)),
  write: (path, chunks) => write(root + path, chunks, isOwnerOnly),
  list: (path) => fs.readdir(root + path),
  mkdir: (path) => fs.mkdir(root + path, isOwnerOnly ? OWNER_ONLY_FOLDER : undefined),
  remove: async (path) => ((await fs.lstat(root + path)).isDirectory() ? fs.rmdir : fs.unlink)(root + path),
  rename: (from, to) => rename(root + from, root + to),
});

/** One for each drive. */
const disks = new Map<string, Backend>();

export function placeOnDisk(path: string): Place {
  const absolute = resolve(path);
  const { root } = parse(absolute);
  const disk = disks.get(root) ?? diskAt(root, false);
  disks.set(root, disk);
  return new Place(disk, root, absolute.slice(root.length).replaceAll(sep, '/'));
}
