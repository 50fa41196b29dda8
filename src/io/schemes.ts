// Finds the storage that a URI names.

import { checking } from '../core/naming-errors.js';
import { checkFunction } from '../protocol/arguments.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import { unsupported } from './errors.js';
import { HttpBackend, inlinePlace } from './http/backend.js';
import { METHODS, type StorageBackend } from './storage/backend.js';
import { download } from './storage/download.js';
import { opfs } from './storage/handles.js';
import { indexedDb, memory } from './storage/key-value.js';
import { Place } from './storage/place.js';

type Locate = (uri: string) => Place;

const byPath =
  (scheme: string, backend: StorageBackend): Locate =>
  (uri) =>
    new Place(backend, `${scheme}://`, uri.slice(`${scheme}://`.length));

const byUrl: Locate = (uri) => new HttpBackend(new URL(uri)).place;

export const schemes = new Map<string, Locate>([
  ['mem', byPath('mem', memory)],
  ['indexeddb', byPath('indexeddb', indexedDb)],
  ['opfs', byPath('opfs', opfs)],
  ['download', byPath('download', download)],
  ['http', byUrl],
  ['https', byUrl],
]);

/** Node's entry replaces these. */
export const host = {
  /** Where a name without a scheme leads. */
  locate: (name: string): Place => placeOf(new URL(name, globalThis.document?.baseURI ?? location.href)),
  cache: 'indexeddb://gradwire-cache',
};

export const isUri = (value: unknown): value is string | URL =>
  typeof value === 'string' || Object.prototype.toString.call(value) === '[object URL]';

export function placeOf(given: string | URL): Place {
  if (!isUri(given) || given === '') throw invalid(`expected a URI or a path, not ${show(given)}`);
  const uri = String(given);
  if (/^(blob|data):/.test(uri)) return inlinePlace(uri);
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(uri)?.[1].toLowerCase();
  if (scheme === undefined && typeof given === 'string') return host.locate(uri);
  const locate = schemes.get(scheme ?? '');
  if (locate) return locate(uri);
  const known = [...schemes.keys()].join(', ');
  throw unsupported(`no storage has the scheme of ${show(uri)}. Use one of ${known}, or registerStorage`);
}

/** Adds the storage behind `scheme://`, and gives a function that removes it. */
export function registerStorage(scheme: string, backend: StorageBackend): () => void {
  return checking('registerStorage', () => {
    if (typeof scheme !== 'string' || !/^[a-z][a-z\d+.-]+$/i.test(scheme))
      throw invalid(`a scheme is a name of two or more letters, such as "s3", not ${show(scheme)}`);
    const given = METHODS.filter((method) => backend?.[method] !== undefined);
    for (const method of given) checking(method, () => checkFunction(backend[method]));
    if (!given.includes('open') && !given.includes('write')) throw invalid('a storage needs open or write');
    const key = scheme.toLowerCase();
    if (schemes.has(key))
      throw new GradwireError('ALREADY_EXISTS', `the scheme ${key} has a storage already`);
    const locate = byPath(key, backend);
    schemes.set(key, locate);
    return () => void (schemes.get(key) === locate && schemes.delete(key));
  });
}
