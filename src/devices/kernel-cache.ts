// Keeps what a device has made of each kernel, so that eager code, which repeats its kernels, lowers each only once.

import { PRIMITIVES } from '../protocol/primitives/index.js';
import { Storage, type Constant, type Kernel } from './kernel.js';

/** What may differ between two kernels that are lowered alike. */
type Part = Storage | Constant;

/** Gives the present kernel's part for one of the kernel that was lowered. A scratch storage gets a new one. */
export type OwnPart = <T extends Part>(part: T) => T;

const MAX_KERNELS = 4096;

/** Describes all but a kernel's parts, which it adds to a list. */
function signatureOf(value: unknown, parts: Part[]): string {
  if (typeof value !== 'object' || value === null)
    return typeof value === 'string' ? `${value.length}${value}` : `${value}`;
  if (value instanceof Storage) {
    const known = parts.indexOf(value);
    return known < 0 ? (parts.push(value), `#${value.bytes}`) : `@${known}`;
  }
  if (Array.isArray(value) && typeof value[0] === 'number') return `[${value}]`;
  if ((value as Constant).kind === 'constant')
    return (parts.push(value as Constant), (value as Constant).dtype);
  let text = '{';
  if (Array.isArray(value)) for (const each of value) text += `${signatureOf(each, parts)},`;
  else for (const name in value) text += `${name}:${signatureOf(value[name as keyof object], parts)},`;
  return `${text}}`;
}

export class KernelCache<Lowered> {
  /** Oldest first. */
  readonly #entries = new Map<string, { readonly lowered: Lowered; readonly parts: readonly Part[] }>();

  get(kernel: Kernel, variant: boolean, lower: () => Lowered): [Lowered, OwnPart] {
    // No two draws are alike.
    if (kernel.kind === 'primitive' && PRIMITIVES[kernel.op].isRandom) return [lower(), (part) => part];
    const parts: Part[] = [];
    const key = variant + signatureOf(kernel, parts);
    let entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, (entry = { lowered: lower(), parts: parts.slice() }));
    if (this.#entries.size > MAX_KERNELS) this.#entries.delete(this.#entries.keys().next().value!);
    const originals = entry.parts.slice();
    const own = (part: Part): Part => {
      const at = originals.indexOf(part);
      if (at >= 0) return parts[at];
      originals.push(part);
      return parts[parts.push(new Storage((part as Storage).bytes)) - 1];
    };
    return [entry.lowered, own as OwnPart];
  }
}
