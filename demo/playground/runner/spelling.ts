import * as gw from 'gradwire';

const MOST_ITEMS = 100;

/** As source would spell it, to a depth that also ends a cycle. */
export function spell(value: unknown, depth = 0): string {
  if (typeof value === 'string') return depth === 0 ? value : JSON.stringify(value);
  if (value instanceof gw.Tensor) return `Tensor(${value.dtype} [${value.shape.join(', ')}])`;
  if (value instanceof Promise) return 'Promise (await it for its value)';
  if (typeof value !== 'object' || value === null || value instanceof Error) return String(value);
  if (depth > 3) return '…';
  const isList = Symbol.iterator in value;
  const items: string[] = [];
  for (const item of isList ? (value as Iterable<unknown>) : Object.entries(value)) {
    if (items.length === MOST_ITEMS) {
      items.push('…');
      break;
    }
    const [key, inner] = isList ? [] : (item as [string, unknown]);
    items.push(isList ? spell(item, depth + 1) : `${key}: ${spell(inner, depth + 1)}`);
  }
  return isList ? `[${items.join(', ')}]` : `{ ${items.join(', ')} }`;
}
