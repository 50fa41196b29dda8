// Keeps what a device has made of each kernel, so that eager code, which repeats its kernels, lowers each only once.

import { PRIMITIVES } from '../protocol/primitives/index.js';
import { Storage, type Constant, type Kernel } from './kernel.js';

/** What may differ between two kernels that are lowered alike. */
type Part = Storage | Constant;

/** Gives the present kernel's part for one of the kernel that was lowered. A scratch storage gets a new one. */
export type OwnPart = <T extends Part>(part: T) => T;

const MAX_KERNELS = 4096;

/** Each part, with its place in the order in which they were met. */
type Places = Map<Part, number>;

/** Describes all but a kernel's parts, which it adds to `parts`. */
function signatureOf(value: unknown, parts: Places): string {
  if (typeof value !== 'object' || value === null)
    return typeof value === 'string' ? `${value.length}${value}` : `${value}`;
  if (Array.isArray(value) && typeof value[0] === 'number') return `[${value}]`;
  if (value instanceof Storage || (value as Constant).kind === 'constant') {
    const part = value as Part;
    if (parts.has(part)) return `@${parts.get(part)}`;
    parts.set(part, parts.size);
    return part instanceof Storage ? `#${part.bytes}` : part.dtype;
  }
  let text = '{';
  if (Array.isArray(value)) for (const each of value) text += `${signatureOf(each, parts)},`;
  else for (const name in value) text += `${name}:${signatureOf(value[name as keyof object], parts)},`;
  return `${text}}`;
}

export class KernelCache<Lowered> {
  /** Oldest first. */
  readonly #entries = new Map<string, { readonly lowered: Lowered; readonly places: Places }>();

  get(kernel: Kernel, variant: boolean, lower: () => Lowered): [Lowered, OwnPart] {
    // No two draws are alike.
    if (kernel.kind === 'primitive' && PRIMITIVES[kernel.op].isRandom) return [lower(), (part) => part];
    const places: Places = new Map();
    const key = variant + signatureOf(kernel, places);
    let entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, (entry = { lowered: lower(), places }));
    if (this.#entries.size > MAX_KERNELS) this.#entries.delete(this.#entries.keys().next().value!);
    const [parts, known] = [[...places.keys()], entry.places];
    const own = (part: Part): Part => {
      if (!known.has(part)) known.set(part, known.size);
      return (parts[known.get(part)!] ??= new Storage((part as Storage).bytes));
    };
    return [entry.lowered, own as OwnPart];
  }
}
