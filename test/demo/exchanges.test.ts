import { expect, test } from 'vitest';
import { parseExchanges } from '../../demo/chat/exchanges.js';
import { servedUrl } from '../../demo/chat/loading.js';

const BOTH = [
  { prompt: 'Hi, you', reply: 'Hello\nthere' },
  { prompt: '2 + 2?', reply: '4' },
];
const chatOf = ({ prompt, reply }) => [
  { role: 'user', content: prompt },
  { role: 'assistant', content: reply },
];

test.each([
  ['a JSON list', JSON.stringify(BOTH, null, 2)],
  ['one chat', JSON.stringify([{ role: 'system', content: 'Be brief' }, ...BOTH.flatMap(chatOf)])],
  [
    'JSON Lines of chats',
    BOTH.map((each) => `${JSON.stringify({ messages: chatOf(each) })}\r\n\r\n`).join(''),
  ],
  [
    'instructions',
    JSON.stringify([
      { instruction: 'Hi, you', input: '', output: 'Hello\nthere' },
      { instruction: '2 + 2?', output: 4 },
    ]),
  ],
  [
    'CSV with a BOM and headings',
    '\uFEFFAnswer,id,Question\r\n"Hello\r\nthere",1,"Hi, you"\r\n4,2,2 + 2?\r\n,,\r\n',
  ],
  ['CSV under a title', 'My examples\n\nprompt,reply\n"Hi, you","Hello\nthere"\n2 + 2?, 4'],
  ['a fenced block', `\`\`\`json\n${JSON.stringify(BOTH)}\n\`\`\``],
  ['CSV with semicolons and no headings', 'Hi, you;"Hello\nthere"\n2 + 2?;4\n'],
])('examples are read from %s', (_, text) => expect(parseExchanges(text)).toEqual(BOTH));

test.each([
  ['', 'no examples'],
  ['{"prompt":"a","reply":"b"}\n{"prompt"', 'line 2'],
  ['[{"prompt":"a","reply":"b"},null]', 'Example 2 needs'],
  ['a,b\nc,d,e\nf,g', 'Example 2 has more than 2 columns'],
  ['a,"b\nc,d', 'quotation mark'],
  ['caf\uFFFD,b', 'not UTF-8'],
])('%j is refused with its cause', (text, cause) => expect(() => parseExchanges(text)).toThrow(cause));

test.each([
  ['a/b', 'a/b/resolve/main'],
  ['a/b/blob/main/m.gguf', 'a/b/resolve/main/m.gguf'],
  ['a/b/resolve/main/m.gguf?download=true', 'a/b/resolve/main/m.gguf?download=true'],
])("Hugging Face's page %s leads to its files", (page, files) =>
  expect(servedUrl(`https://huggingface.co/${page}`)).toBe(`https://huggingface.co/${files}`),
);
