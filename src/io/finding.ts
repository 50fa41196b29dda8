// Goes from what a user named, which may be a folder or a prefix, to the files to start from.

import { GradwireError, invalid } from '../protocol/status.js';
import { aboutFile, hasCode, quoted } from './errors.js';
import { TOO_MANY_REQUESTS } from './http/request.js';
import { retrying, transientOf } from './http/retry.js';
import type { InputFile } from './input-file.js';
import { list, stat } from './storage/operations.js';
import type { Place } from './storage/place.js';

/** How to find the file to start from. */
export interface FileSearch {
  /** Such as "weights", for messages. */
  readonly what: string;
  /** Paths in a folder, in order of preference. They are all that can be tried where folders cannot be listed. */
  readonly usualNames: readonly string[];
  /** Failing those, the names that match the first of these that any does. */
  readonly patterns?: readonly RegExp[];
  /** An ending that the user may leave out, such as a checkpoint's `.index`. */
  readonly suffix?: string;
  /** Whether several files that match belong together. */
  readonly areParts?: (names: readonly string[]) => boolean;
}

type Open = (place: Place, isGuess?: boolean) => Promise<InputFile>;

/** A name with one of these is a file, so nothing else is tried in its place. */
const EXTENSION =
  /\.(safetensors|np[yz]|index|json|pb|pbtxt|bin|pth?|pkl|h5|keras|onnx|tflite|gguf|zip|gz)$/i;

/** Whether the failure is about more than a wrong guess, so that no other name should be tried. */
const endsGuessing = (error: unknown): boolean =>
  hasCode(error, 'CANCELLED') ||
  hasCode(error, 'RESOURCE_EXHAUSTED') ||
  transientOf(error)?.status === TOO_MANY_REQUESTS;

const isRefusal = (error: unknown): boolean =>
  hasCode(error, 'UNAUTHENTICATED') || hasCode(error, 'PERMISSION_DENIED');

/** Tries each name in turn. A server may answer for a missing file with any error, or with a page. */
async function firstOf(places: readonly Place[], open: Open): Promise<InputFile> {
  const failures = [];
  for (const place of places) {
    try {
      return await open(place, true);
    } catch (error) {
      if (endsGuessing(error)) throw error;
      failures.push(error);
    }
  }
  // Most guesses are wrong, so an outage or a refusal tells more than a missing file does.
  throw failures.find(transientOf) ?? failures.find(isRefusal) ?? failures[0];
}

async function inFolder(
  folder: Place,
  listed: readonly string[],
  wanted: FileSearch,
  open: Open,
): Promise<InputFile[]> {
  // macOS leaves a `._name` beside each file that it copies to another kind of disk.
  const names = listed.filter((name) => !name.startsWith('.'));
  for (const usual of wanted.usualNames) {
    if (!names.includes(usual.split('/')[0])) continue;
    const file = await open(folder.inside(usual)).catch((error) => {
      if (!hasCode(error, 'NOT_FOUND') && !hasCode(error, 'FAILED_PRECONDITION')) throw error;
    });
    if (file) return [file];
  }
  const name = folder.name || 'the files';
  const some = (all: readonly string[]): string =>
    all.slice(0, 8).map(quoted).join(', ') + (all.length > 8 ? ', ...' : '');
  for (const pattern of wanted.patterns ?? []) {
    const matches = names.filter((each) => pattern.test(each));
    if (matches.length > 1 && !wanted.areParts?.(matches))
      throw aboutFile(name, invalid(`there are several to choose from: ${some(matches)}. Name one`));
    if (matches.length > 0) return Promise.all(matches.map((match) => open(folder.child(match))));
  }
  const cause = `found no ${wanted.what}${names.length > 0 ? ` among ${some(names)}` : ' in the empty folder'}`;
  throw aboutFile(name, new GradwireError('NOT_FOUND', cause));
}

export async function find(
  place: Place,
  wanted: FileSearch,
  open: Open,
  signal: AbortSignal,
): Promise<InputFile[]> {
  const { backend } = place;
  const completed = wanted.suffix && place.path ? [place.withSuffix(wanted.suffix)] : [];
  if (backend.stat) {
    const info = await stat(place);
    // A TensorFlow 1 prefix often has a folder's name, and the index beside the folder is then what was meant.
    if (info?.kind !== 'file' && completed[0] && (await stat(completed[0]))?.kind === 'file')
      return [await open(completed[0])];
    if (info?.kind !== 'folder') return [await open(place)];
  }
  const names = backend.list
    ? await list(place).catch((error) => (backend.stat ? Promise.reject(error) : []))
    : [];
  if (names.length > 0 || (backend.stat && backend.list)) return inFolder(place, names, wanted, open);
  if (EXTENSION.test(place.path)) return [await open(place)];
  const others = [...completed, ...wanted.usualNames.map((name) => place.inside(name))];
  return [await retrying(signal, () => firstOf([place, ...others], open))];
}
