// Which model the visitor has chosen, and the copies of models that this browser holds.

import { files } from 'gradwire/io';
import { byId, onPress, setAvailable, setText } from '../../shared/dom.js';
import { fetchFolder } from '../../shared/fetch-blob.js';
import { nameOfFolder, sizeOfFolder, type Folder } from '../../shared/file-drop.js';
import { formatMegabytes } from '../../shared/format.js';
import { showFailure } from '../../shared/shell.js';
import { CACHE } from '../loading.js';
import { saved } from './saved.js';

export interface Choice {
  readonly name: string;
  /** Each model has its own chat and adapter, under this name. */
  readonly id: string;
  /** The page's own model has none. */
  readonly source?: string | Folder;
}

export const ALICE: Choice = { name: 'Little Alice', id: 'alice' };

const ALICE_URLS = import.meta.glob<string>('../alice/*', {
  query: '?url&no-inline',
  import: 'default',
  eager: true,
});

/** A query may hold a token, which is no part of a model's name. */
export function choiceOfUrl(source: string): Choice {
  const { origin, pathname } = new URL(source);
  const name = pathname
    .replace(/(\/resolve\/[^/]+)?(\/config\.json|\/)?$/, '')
    .split('/')
    .at(-1);
  return { name: name || origin, id: origin + pathname, source };
}

export function choiceOfFolder(source: Folder): Choice {
  const name = nameOfFolder(source);
  return { name, id: `${name} ${sizeOfFolder(source)}`, source };
}

export const sourceOf = async ({ source }: Choice): Promise<string | Folder> =>
  source ?? fetchFolder(ALICE_URLS);

export const savedChoice = async (): Promise<Choice> => (await saved.value<Choice>('model')) ?? ALICE;

export async function showCache(): Promise<void> {
  const [{ source }, uris] = await Promise.all([savedChoice(), files.glob(`${CACHE}/*`).catch(() => [])]);
  const sizes = await Promise.all(
    uris.map((uri) =>
      files.stat(uri).then(
        (info) => info?.size ?? 0,
        () => 0,
      ),
    ),
  );
  const bytes = sizes.reduce((a, b) => a + b, typeof source === 'object' ? sizeOfFolder(source) : 0);
  setText(
    'cache-size',
    bytes > 0 ? `This browser holds ${formatMegabytes(bytes)} of models.` : 'The cache is empty.',
  );
  setAvailable(byId('clear-cache'), bytes > 0);
}

/** The open model stays open. A reload then starts from the page's own, and downloads nothing unasked. */
async function clearCache(): Promise<void> {
  await saved.replaceValue('model', undefined);
  for (const uri of await files.glob(`${CACHE}/*`)) await files.remove(uri);
  await showCache();
}

onPress(byId('clear-cache'), () =>
  clearCache().catch((error) => showFailure('The cache was not cleared', error)),
);
