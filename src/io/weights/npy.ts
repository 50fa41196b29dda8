// NumPy's .npy: a magic string, a Python literal that describes one array, and its values.

import { DTYPES } from '../../protocol/dtype.js';
import { sizeOf, type Spec } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { damaged, quoted, unsupported } from '../errors.js';
import type { InputFile } from '../input-file.js';
import { textOf } from '../wrong-files.js';
import { isElement, KINDS, type Element } from './elements.js';
import { aboutTensor, entryOf, refusedEntry, shapeIn, stridesOf, type Entry } from './entry.js';

const MAGIC = '\x93NUMPY';

/** NumPy's own reader stops at 10,000. */
const LONGEST_HEADER = 2 ** 16;

export const isNpy = (head: Uint8Array): boolean => textOf(head.subarray(0, MAGIC.length)) === MAGIC;

/** `descr` is a byte order, a kind and a number of bytes: `'<u2'` is what safetensors calls `'U16'`. */
function elementOf(descr = ''): Element | undefined {
  const code = descr.replace(/^[<>|=]/, '');
  const own = Object.values(DTYPES).find(({ numpy }) => numpy?.slice(1) === code);
  const name = own?.safetensors ?? (/^[fiu]\d$/.test(code) && code[0].toUpperCase() + 8 * Number(code[1]));
  return isElement(name) ? name : undefined;
}

function whyNot(descr: string | undefined): string {
  if (descr === undefined) return 'it is an array of records. Save each field as an array of its own';
  if (/^.?O/.test(descr)) return 'it holds Python objects as a pickle, which is code and is never run';
  if (/^.?V/.test(descr))
    return `its dtype ${show(descr)} is raw bytes, as which NumPy saves bfloat16. Convert it to float32, or use safetensors`;
  const kind = /^.?[US]/.test(descr)
    ? 'holds strings'
    : /^.?c/.test(descr)
      ? 'is complex in more than 64 bits'
      : 'is unknown';
  return `its dtype ${show(descr)} ${kind}, which is not supported`;
}

export async function readNpy(file: InputFile, name: string): Promise<Entry> {
  const start = await file.header(0, 12);
  if (!isNpy(start)) throw damaged('it is no .npy file, or a corrupted one');
  const version = start[MAGIC.length];
  if (version < 1 || version > 3) throw unsupported(`version ${version} of .npy is not supported`);
  const view = new DataView(start.buffer);
  const [headerStart, length] = version === 1 ? [10, view.getUint16(8, true)] : [12, view.getUint32(8, true)];
  const dataStart = headerStart + length;
  file.checkHolds(dataStart, 'its header');
  if (length > LONGEST_HEADER) throw damaged(`its header of ${length} bytes is too long to be real`);
  const header = new TextDecoder().decode(await file.bytes(headerStart, dataStart));

  const type = /['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)/.exec(header);
  const order = /['"]fortran_order['"]\s*:\s*(True|False)/.exec(header);
  const sizes = /['"]shape['"]\s*:\s*\(((?: *\d+L? *,)*(?: *\d+L?)? *)\)/.exec(header);
  if (!type || !order || !sizes) throw damaged('its header is corrupted');
  const shape = shapeIn(name, sizes[1].match(/\d+/g)?.map(Number) ?? []);
  const descr = type[1] as string | undefined;
  const element = elementOf(descr);
  if (!element) return refusedEntry(file, name, unsupported(whyNot(descr)));

  const end = dataStart + sizeOf(shape) * KINDS[element].width;
  file.checkHolds(end, `the array ${quoted(name)}`);
  if (end < file.size)
    throw damaged(`it has ${file.size - end} trailing bytes: a second array, or corruption`);
  const isColumnMajor = order[1] === 'True' && shape.length > 1;
  const destination = isColumnMajor
    ? { offset: 0, shape: shape.toReversed(), strides: stridesOf(shape).reverse() }
    : undefined;
  const piece = {
    file: () => file,
    start: dataStart,
    end,
    element,
    isBigEndian: descr?.[0] === '>',
    destination,
  };
  return entryOf(file, name, { dtype: KINDS[element].dtype, shape }, [piece]);
}

export function checkNumpyHolds(tensors: ReadonlyMap<string, Spec>): void {
  for (const [name, { dtype }] of tensors)
    if (!DTYPES[dtype].numpy)
      throw aboutTensor(name, invalid(`NumPy has no ${dtype}. Cast it to float32, or use safetensors`));
}

export function npyHeader({ dtype, shape }: Spec): Uint8Array {
  const tuple = `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`;
  const literal = `{'descr': '${DTYPES[dtype].numpy}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const length = Math.ceil((10 + literal.length + 1) / 64) * 64 - 10;
  const text = `${MAGIC}\x01\x00${String.fromCharCode(length & 255, length >> 8)}${literal.padEnd(length - 1)}\n`;
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}
