// Reads NumPy's .npz, a zip of .npy files. It is loaded only when needed, because of the zip library's size.

import type { FileEntry } from '@zip.js/zip.js/lib/zip-core-reader.js';
import { invalid } from '../../protocol/status.js';
import { inFile, quoted } from '../errors.js';
import { InputFile } from '../input-file.js';
import type { Loading } from '../loading.js';
import { kerasFile, pickled } from '../wrong-files.js';
import { checkUnpackedSize, memberFile, membersOf } from '../zip.js';
import { checkDistinct, type Contents, type Select } from './entry.js';
import { readNpy } from './npy.js';

async function arraysIn(archive: InputFile): Promise<FileEntry[]> {
  const all = await membersOf(archive);
  if (all.some(({ filename }) => filename.endsWith('.pkl'))) throw pickled();
  if (all.some(({ filename }) => filename.endsWith('.h5'))) throw kerasFile();
  // An archive that was packed again in Finder has a shadow of each file.
  const members = all.filter(
    ({ filename, uncompressedSize }) =>
      (uncompressedSize > 0 || !filename.endsWith('/')) && !/^__MACOSX\/|(^|\/)\.DS_Store$/.test(filename),
  );
  const stranger = members.find(({ filename, directory }) => directory || !filename.endsWith('.npy'));
  if (stranger)
    throw invalid(`it is a zip archive with ${quoted(stranger.filename)} in it, not an .npz. Unpack it`);
  return members as FileEntry[];
}

export async function readNpz(archive: InputFile, loading: Loading, select: Select): Promise<Contents> {
  const nameOf = ({ filename }: FileEntry): string => filename.slice(0, -'.npy'.length);
  const wanted = (await arraysIn(archive)).filter((member) => select(nameOf(member)));
  checkUnpackedSize(wanted, loading);
  const entries = [];
  for (const member of wanted) {
    const file = await memberFile(archive, member);
    entries.push(await inFile(file.name, () => readNpy(file, nameOf(member))));
    await loading.yieldIfDue();
  }
  checkDistinct(entries);
  return { entries };
}
