// The uncased WordPiece tokenizer of BERT, which MiniLM shares.

const LONGEST_WORD = 100;
const MOST_TOKENS = 256;

// Each of these is a word of its own.
const SINGLES = String.raw`\p{P}\p{Script=Han}$+<=>^\x60|~`;
const WORDS = new RegExp(`[${SINGLES}]|[^\\s${SINGLES}]+`, "gu");

/**
 * The longest pieces that spell a word from its start, if there are any.
 * @param {string} word
 * @param {Map<string, number>} vocabulary
 */
function spell(word, vocabulary) {
  const pieces = [];
  for (let start = 0, end = word.length; start < word.length; ) {
    const piece = `${start > 0 ? "##" : ""}${word.slice(start, end)}`;
    if (vocabulary.has(piece)) {
      pieces.push(piece);
      [start, end] = [end, word.length];
    } else if (--end === start || word.length > LONGEST_WORD) {
      return ["[UNK]"];
    }
  }
  return pieces;
}

/**
 * @param {string} text
 * @param {Map<string, number>} vocabulary
 */
export function tokenize(text, vocabulary) {
  const plain = text
    .normalize("NFD")
    .replace(/[\p{Mn}\p{Cf}]/gu, "")
    .toLowerCase();
  const pieces = (plain.match(WORDS) ?? []).flatMap((word) => spell(word, vocabulary));
  const tokens = ["[CLS]", ...pieces.slice(0, MOST_TOKENS - 2), "[SEP]"];
  return tokens.map((token) => vocabulary.get(token) ?? 0);
}
