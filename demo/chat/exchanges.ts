// Reads example exchanges from the text of a file: JSON, JSON Lines, or two columns of CSV.

import Papa from 'papaparse';

export interface Exchange {
  readonly prompt: string;
  readonly reply: string;
}

export const MOST_EXCHANGES = 100;

/** The names that data sets give the two parts. */
const PROMPT = /^(prompt|user|question|instruction|input)$/i;
const REPLY = /^(reply|assistant|answer|completion|response|output)$/i;

type Fields = Record<string, unknown>;

function exchangesOfChat(messages: Fields[]): Partial<Record<keyof Exchange, unknown>>[] {
  const turns = messages.filter((message) => message?.role !== 'system');
  return turns.flatMap((message, i) =>
    message?.role === 'assistant' && turns[i - 1]?.role === 'user'
      ? [{ prompt: turns[i - 1].content, reply: message.content }]
      : [],
  );
}

function exchangesOf(record: unknown, index: number): Exchange[] {
  const fields = Object(record) as Fields;
  const messages = Array.isArray(record) ? record : fields.messages;
  // A set may have both an instruction and an input to it.
  const part = (name: RegExp): string =>
    Object.keys(fields)
      .flatMap(
        (key) => (name.test(key.trim()) && typeof fields[key] !== 'object' && String(fields[key])) || [],
      )
      .join('\n\n');
  const found = Array.isArray(messages)
    ? exchangesOfChat(messages)
    : [{ prompt: part(PROMPT), reply: part(REPLY) }];
  const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
  if (found.length === 0 || !found.every(({ prompt, reply }) => isText(prompt) && isText(reply)))
    throw new Error(
      `Example ${index + 1} needs a prompt and a reply, or messages of a user and an assistant.`,
    );
  return (found as Exchange[]).map(({ prompt, reply }) => ({ prompt: prompt.trim(), reply: reply.trim() }));
}

function jsonRecords(text: string): unknown[] {
  try {
    const whole: unknown = JSON.parse(text);
    return Array.isArray(whole) && !whole[0]?.role ? whole : [whole];
  } catch {
    return text.split('\n').flatMap((line, i) => {
      try {
        return line.trim() ? [JSON.parse(line) as unknown] : [];
      } catch {
        throw new Error(`It is not valid JSON, and its line ${i + 1} is not either.`);
      }
    });
  }
}

const isHeading = (cells: readonly string[]): boolean =>
  [PROMPT, REPLY].every((name) => cells.some((cell) => name.test(cell.trim())));

function csvRecords(text: string): Fields[] {
  // A spreadsheet may have a title above its headings.
  const lines = text.split('\n');
  const start = Math.max(
    0,
    lines.findIndex((line) => isHeading(line.split(/[,;\t"]/))),
  );
  const { data, errors } = Papa.parse<string[]>(lines.slice(start).join('\n'), { skipEmptyLines: 'greedy' });
  const fault = errors.find(({ type }) => type === 'Quotes');
  if (fault) throw new Error(`Row ${fault.row! + 1} has a quotation mark that is not closed.`);
  const [names, ...rows] = isHeading(data[0] ?? []) ? data : [['prompt', 'reply'], ...data];
  const odd = rows.findIndex((row) => row.slice(names.length).some(Boolean));
  if (odd >= 0)
    throw new Error(
      `Example ${odd + 1} has more than ${names.length} columns. Put its texts in quotation marks.`,
    );
  return rows.map((row) => Object.fromEntries(row.map((cell, i) => [names[i], cell])));
}

/** Throws with the cause if any example is not whole. */
export function parseExchanges(given: string): Exchange[] {
  const text = given
    .replace(/\r\n?/g, '\n')
    .trim()
    .replace(/^```\w*\n(.*)\n```$/s, '$1');
  if (text.includes('\uFFFD')) throw new Error('It is not UTF-8 text.');
  const exchanges = (/^[[{]/.test(text) ? jsonRecords(text) : csvRecords(text)).flatMap(exchangesOf);
  if (exchanges.length === 0) throw new Error('It has no examples.');
  return exchanges;
}
