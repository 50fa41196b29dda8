// Learns a byte-level BPE tokenizer from a text, and gives it as Hugging Face's `tokenizer.json`.

/** GPT-2's rule for where a token must end. */
const WORD = /'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+/gu;

/** The format spells each byte as a visible character. Those that are not one take the code points from 256 on. */
function byteSpellings(): string[] {
  const isVisible = (byte: number): boolean => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  let spare = 256;
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isVisible(byte) ? byte : spare++));
}

function learnMerges(text: string, count: number, bytes: readonly string[]): string[] {
  // A word is its tokens with spaces around them, so that a merge is a replacement in a string.
  const words = new Map<string, number>();
  for (const [word] of text.matchAll(WORD)) {
    const spelled = ` ${Array.from(new TextEncoder().encode(word), (byte) => bytes[byte]).join('  ')} `;
    words.set(spelled, (words.get(spelled) ?? 0) + 1);
  }
  let counted = [...words];
  return Array.from({ length: count }, () => {
    const pairs = new Map<string, number>();
    for (const [word, times] of counted) {
      const tokens = word.trim().split('  ');
      for (const pair of tokens.slice(1).map((token, i) => `${tokens[i]} ${token}`))
        pairs.set(pair, (pairs.get(pair) ?? 0) + times);
    }
    const [commonest] = [...pairs].reduce((best, each) => (each[1] > best[1] ? each : best));
    const [left, right] = commonest.split(' ');
    counted = counted.map(([word, times]) => [
      word.split(` ${left}  ${right} `).join(` ${left}${right} `),
      times,
    ]);
    return commonest;
  });
}

/** The special tokens have the first ids. */
export function learnTokenizer(text: string, size: number, special: readonly string[]): object {
  const bytes = byteSpellings();
  const merges = learnMerges(text, size - special.length - bytes.length, bytes);
  const tokens = new Set([...special, ...bytes, ...merges.map((pair) => pair.replace(' ', ''))]);
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: false, use_regex: true };
  const whole = { special: true, normalized: false, single_word: false, lstrip: false, rstrip: false };
  return {
    version: '1.0',
    added_tokens: special.map((content, id) => ({ id, content, ...whole })),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: 'BPE', vocab: Object.fromEntries([...tokens].map((token, id) => [token, id])), merges },
  };
}
