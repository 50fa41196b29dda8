import { expect, test } from 'vitest';
import { Corpus } from '../../demo/gpt/corpus.js';

const corpusOf = (text) => new Corpus('a text', text);
const ideographs = (count) =>
  Array.from({ length: count }, (_, i) => String.fromCodePoint(0x20000 + i)).join('');

test('a token is a code point, numbered by its first appearance', () => {
  const corpus = corpusOf('a😀兔a'.repeat(250));
  expect(corpus.alphabet).toEqual(['a', '😀', '兔']);
  expect([...corpus.tokens.slice(0, 5)]).toEqual([0, 1, 2, 0, 0]);
  expect(corpus.encode('兔😀')).toEqual([2, 1]);
  expect(corpus.decode([1, 0])).toBe('😀a');
});

test('a BOM, line ends and decomposed accents change no token', () => {
  const corpus = corpusOf(`\uFEFF${'e\u0301\r\n\u00e9\r'.repeat(250)}`);
  expect(corpus.decode([...corpus.tokens])).toBe('\u00e9\n'.repeat(500));
  expect(corpus.encode('e\u0301')).toEqual([0]);
});

test('a text at the limits is taken', () => {
  expect(corpusOf('😀🐇'.repeat(500_000)).tokens).toHaveLength(1_000_000);
  expect(corpusOf(ideographs(5_000)).alphabet).toHaveLength(5_000);
});

test.each([
  ['training needs 1,000 characters, and it has 0', ''],
  ['training needs 1,000 characters, and it has 999', '😀'.repeat(999)],
  ['more than the limit of 1,000,000 characters', 'a'.repeat(1_000_001)],
  ['5,001 different characters, and the limit is 5,000', ideographs(5_001)],
  ['one character, repeated', 'a'.repeat(1_000)],
  ['binary data', 'a\0'.repeat(1_000)],
])('a text is refused with its cause: %s', (cause, text) => {
  expect(() => corpusOf(text)).toThrow(cause);
});

test('a prompt is refused with the characters that the text lacks', () => {
  const corpus = corpusOf('ab'.repeat(500));
  expect(() => corpus.encode('a b 😀')).toThrow('lacks " ", "😀".');
  expect(() => corpus.encode('0123456789')).toThrow('"7" and 2 more');
});

test("a prompt may have a keyboard's quotation marks where the text has a book's", () => {
  const corpus = corpusOf('‘a’ “a”—'.repeat(200));
  expect(corpus.decode(corpus.encode(`'a'a' "a"-`))).toBe('‘a’a’ “a”—');
});
