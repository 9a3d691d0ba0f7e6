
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

class Search {
  constructor(typed, data) {
    this.data = data;
    this.phrases = [...new Set([folded(typed).trim(), searchable(typed).trim()])].filter(Boolean);
    this.isActive = this.phrases.length > 0;
  }

  // The whole of a key of several columns means just that row. Any other key's row comes first.
  among(rows) {
    if (!this.isActive) return rows;
    const keys = new Set(this.phrases.map((phrase) => wordsOf(phrase).join(" ")).filter(Boolean));
    const exact = new Set(rows.filter((row) => keys.has(this.indexed(row).key)));
    if (exact.size && this.data.key.length > 1) return [...exact];
    return [...exact, ...rows.filter((row) => !exact.has(row) && this.matches(this.indexed(row)))];
  }

  // Several words need not stand together, but then each must be a whole word.
  matches(index) {
    const hasEach = (words) => {
      index.words ??= new Set(wordsOf(index.text));
      return words.length > 1 && words.every((word) => index.words.has(word));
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
      const names = row.changed.map((at) => this.data.columns[at]);
      const rest = [...row.key, ...names, ...row.cells.map(cellText)].map(searchable);
      row.index = { key: wordsOf(key.join(" ")).join(" "), text: [...key, ...rest].join("\n") };
    }
    return row.index;
  }
}
