import type { Folder } from './file-drop.js';

export async function fetchBlob(url: URL | string): Promise<Blob> {
  const response = await fetch(url);
  if (response.ok) return response.blob();
  throw new Error(`${new URL(response.url).pathname} gave HTTP status ${response.status}.`);
}

/** Fetches files that the build has renamed. `urls` is from `import.meta.glob`, by their paths in the source. */
export async function fetchFolder(urls: Record<string, string>): Promise<Folder> {
  const entries = Object.entries(urls).map(async ([path, url]) => [
    path.replace(/^[./]+/, ''),
    new File([await fetchBlob(url)], path),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}
