
// People search for what a value holds, or paste what a report prints. Both must find the row.

const SHORT_ESCAPES = { t: "\t", n: "\n", r: "\r" };

function unescaped(text) {
  const character = (escape) => {
    const point = escape.length > 2 ? parseInt(escape.slice(2), 16) : null;
    if (point === null) return SHORT_ESCAPES[escape[1]] ?? escape[1];
    return point <= 0x10ffff ? String.fromCodePoint(point) : escape;
  };
  return text
    .split(ESCAPE)
    .map((piece, at) => (at % 2 ? character(piece) : piece.replaceAll("\u2423", " ")))
    .join("");
}

// A search box holds one line, so all white space is alike.
const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");
const searchable = (shown) => folded(unescaped(shown));
const wordsOf = (text) => text.split(/[\s,'"()]+/).filter(Boolean);

// Commas, where they were typed, say which words belong to which column of a key.
const partsOf = (text) => text.split(",").map((part) => wordsOf(part).join(" ")).join(",");

function followInOrder(words, among) {
  let nFound = 0;
  for (const word of among) if (word === words[nFound]) nFound += 1;
  return nFound === words.length;
}

class Search {
  constructor(typed, data) {
    this.data = data;
    this.phrases = [...new Set([folded(typed).trim(), searchable(typed).trim()])].filter(Boolean);
    this.isActive = this.phrases.length > 0;
    const nKeys = data.key.length;
    const nParts = Math.max(wordsOf(typed).length, typed.split(",").length);
    this.mayBeKey = this.isActive && nKeys > 0 && nParts >= nKeys;
    // The words of one key, in another order, are another key.
    this.isInOrder = this.mayBeKey && (nKeys > 1 || /^\s*'.*'\s*$/.test(typed));
    this.isPartOfKey = nKeys > 1 && typed.includes(",");
    this.keyed = new Set(this.isActive && nKeys ? data.rows.filter((row) => this.isKeyOf(row)) : []);
    this.isOfOneKey = this.isInOrder && this.keyed.size > 0;
  }

  isKeyOf(row) {
    const { key } = this.indexed(row);
    const spelt = (text, phrase) => (phrase.includes(",") ? partsOf(text) : wordsOf(text).join(" "));
    return this.phrases.some((phrase) => wordsOf(phrase).length && spelt(phrase, phrase) === spelt(key, phrase));
  }

  // A whole key means just that row. Where the text may be a value too, the key's row comes first.
  among(rows) {
    if (!this.isActive) return rows;
    const exact = rows.filter((row) => this.keyed.has(row));
    if (this.isOfOneKey) return exact;
    return [...exact, ...rows.filter((row) => !this.keyed.has(row) && this.matches(this.indexed(row)))];
  }

  // Several words need not stand together, but then each must be a whole word.
  matches(index) {
    const hasEach = (words) => {
      if (this.isInOrder || words.length < 2) return false;
      if (this.isPartOfKey) return followInOrder(words, wordsOf(index.key));
      index.words ??= new Set(wordsOf(index.text));
      return words.every((word) => index.words.has(word));
    };
    return this.phrases.some((phrase) => index.text.includes(phrase) || hasEach(wordsOf(phrase)));
  }

  finds(cell) {
    const text = this.isActive && searchable(cellText(cell));
    return this.phrases.some((phrase) => text.includes(phrase));
  }

  indexed(row) {
    if (!row.index) {
      const key = row.raw_key?.map(folded) ?? row.key.map(searchable);
      const names = changesOf(row).map((at) => this.data.columns[at]);
      const rest = [...row.key, ...names, ...row.cells.map(cellText)].map(searchable);
      row.index = { key: key.join(","), text: [...key, ...rest].join("\n") };
    }
    return row.index;
  }
}
