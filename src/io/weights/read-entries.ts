// Reads tensors in the order of the file, so that neighbours share one request and one tensor is held at a time.

import type { Flattened } from '../../core/values.js';
import type { DeviceArray } from '../../protocol/dtype.js';
import { bytesOf, deviceArrayOf, specOf } from '../../protocol/shape.js';
import { aboutFile, quoted, tooLarge } from '../errors.js';
import type { InputFile } from '../input-file.js';
import type { Loading } from '../loading.js';
import { Decoder } from './decoder.js';
import { aboutTensor, type Entry, type Piece } from './entry.js';

interface Part {
  readonly entry: Entry;
  readonly piece: Piece;
}

interface Run {
  readonly file: InputFile;
  readonly parts: Part[];
  readonly start: number;
  end: number;
}

/** Padding between tensors is read rather than skipped. */
const WIDEST_GAP = 256;

/** Converting this much takes a few milliseconds at most. */
const STEP_BYTES = 2 ** 19;

const total = (counts: readonly number[]): number => counts.reduce((sum, count) => sum + count, 0);

async function runsOf(parts: readonly Part[], loading: Loading): Promise<Run[]> {
  const openers = [...new Set(parts.map(({ piece }) => piece.file))];
  const files = new Map(await Promise.all(openers.map(async (open) => [open, await open()] as const)));
  await loading.checkOneVersion();
  const byFile = new Map<InputFile, Run[]>([...files.values()].map((file) => [file, []]));
  for (const part of parts.toSorted((a, b) => a.piece.start - b.piece.start)) {
    const { start, end } = part.piece;
    const file = files.get(part.piece.file)!;
    file.checkHolds(end, `the tensor ${quoted(part.entry.name)}`);
    const runs = byFile.get(file)!;
    let run = runs.at(-1);
    if (!run || start < run.end || start > run.end + WIDEST_GAP)
      runs.push((run = { file, parts: [], start, end }));
    run.parts.push(part);
    run.end = end;
  }
  return [...byFile.values()].flat();
}

function allocate(entry: Entry): DeviceArray {
  try {
    return deviceArrayOf(entry, new ArrayBuffer(bytesOf(entry)));
  } catch {
    throw tooLarge(`there is no memory for its ${bytesOf(entry)} bytes`);
  }
}

/** Hands each tensor to `take` once it is whole, in no set order. All sizes are checked before any is allocated. */
export async function readEntries(
  entries: readonly Entry[],
  loading: Loading,
  take: (entry: Entry, values: Flattened) => Promise<void> | void,
): Promise<void> {
  for (const { refusal } of entries) if (refusal) throw refusal;
  const parts = entries.flatMap((entry) =>
    entry.pieces.filter(({ start, end }) => end > start).map((piece) => ({ entry, piece })),
  );
  loading.checkSize('the tensors take', total(entries.map(bytesOf)));
  loading.expect(total(parts.map(({ piece }) => piece.end - piece.start)));
  const runs = await runsOf(parts, loading);
  loading.expect(
    loading.done + total(runs.map(({ file, start, end }) => (file.isCounted ? 0 : end - start))),
  );

  const arrays = new Map<Entry, DeviceArray>();
  const piecesLeft = new Map<Entry, number>();
  for (const { entry } of parts) piecesLeft.set(entry, (piecesLeft.get(entry) ?? 0) + 1);
  const hand = async (entry: Entry, data: DeviceArray): Promise<void> =>
    take(entry, { ...specOf(entry), data });
  for (const entry of entries) if (!piecesLeft.has(entry)) await hand(entry, allocate(entry));

  for (const { file, parts: own, start, end } of runs) {
    let [at, index] = [start, 0];
    let decoder: Decoder | undefined;
    for await (const chunk of file.stream(start, end)) {
      const [chunkStart, chunkEnd] = [at, at + chunk.length];
      while (at < chunkEnd) {
        const { entry, piece } = own[index];
        if (at < piece.start) {
          at = Math.min(piece.start, chunkEnd);
          continue;
        }
        const stop = Math.min(piece.end, chunkEnd, at + STEP_BYTES);
        try {
          if (!arrays.has(entry)) arrays.set(entry, allocate(entry));
          (decoder ??= new Decoder(
            piece,
            entry.quantization ? 'uint8' : entry.dtype,
            arrays.get(entry)!,
          )).push(chunk.subarray(at - chunkStart, stop - chunkStart));
          if (stop === piece.end) decoder.finish();
        } catch (error) {
          throw aboutFile(file.name, aboutTensor(entry.name, error));
        }
        at = stop;
        if (stop === piece.end) {
          [decoder, index] = [undefined, index + 1];
          piecesLeft.set(entry, piecesLeft.get(entry)! - 1);
          if (piecesLeft.get(entry) === 0) {
            await hand(entry, arrays.get(entry)!);
            arrays.delete(entry);
          }
        }
        await loading.yieldIfDue();
      }
      if (!file.isCounted) loading.advance(chunk.length);
    }
  }
  await loading.yieldIfDue();
}
