import { formatMegabytes } from './format.js';

export function readText(file: File, mostBytes: number): Promise<string> {
  if (file.size > mostBytes)
    throw new Error(`It has ${formatMegabytes(file.size)}, and the limit is ${formatMegabytes(mostBytes)}.`);
  // Unlike `file.text()`, a FileReader heeds the BOM of UTF-16.
  const reader = new FileReader();
  reader.readAsText(file);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
  });
}
