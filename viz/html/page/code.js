// A pane of code that folds by indentation. Only the rows near the window exist, so its cost does
// not depend on the length of the code.
//
// A line is {text, number, style, spans, isRemark}, and a span {from, to, style, title}. A remark
// belongs to the line above, but does not make it a block.

const TOKENS = new RegExp(
  [
    /(#.*)/,
    /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')/,
    /\b(def|class|for|in|if|elif|else|while|with|as|and|or|not|assert|return|break|continue|pass|from|import|lambda)\b/,
    /(@?\bT\.[\w.]+)/,
    /\b(\d[\w.]*|True|False|None)/,
  ].map((part) => part.source).join("|"),
  "g",
);
const TOKEN_CLASSES = ["comment", "string", "keyword", "builtin", "number"];

function occurrences(text, query) {
  const found = [], lower = query ? text.toLowerCase() : "";
  for (let at = query ? lower.indexOf(query) : -1; at >= 0; at = lower.indexOf(query, at + query.length))
    found.push(at);
  return found;
}

// Splits text[from, to) where the layer's value changes.
function* runs(layer, from, to) {
  for (let start = from, end = from; start < to; start = end) {
    while (end < to && layer[end] === layer[start]) end++;
    yield [start, end, layer[start]];
  }
}

function paint({ text, spans = [], isRemark }, query, isLit) {
  const inks = Array(text.length).fill(""), marks = Array(text.length).fill(null);
  for (const token of isRemark ? [] : text.matchAll(TOKENS)) {
    const kind = TOKEN_CLASSES[token.slice(1).findIndex(Boolean)];
    inks.fill(kind, token.index, token.index + token[0].length);
  }
  inks.fill("margin", 0, Math.max(0, indentOf(text)));
  for (const at of occurrences(text, query)) inks.fill("hit", at, at + query.length);
  // An index is painted over the access that it is part of.
  for (const span of spans.filter((each) => each.style).sort((a, b) => b.to - b.from - (a.to - a.from)))
    marks.fill(span, span.from, span.to);
  return Array.from(runs(marks, 0, text.length), ([from, to, span]) => {
    const words = Array.from(runs(inks, from, to), ([start, end, ink]) =>
      ink ? make(`span.${ink}`, {}, text.slice(start, end)) : text.slice(start, end));
    if (!span) return words;
    return make(`span.verdict.${span.style}.${isLit(span) ? "lit" : ""}`, { title: span.title ?? "" }, words);
  });
}

const indentOf = (text) => text.search(/\S/);

// For each line, the last that it encloses and the line that encloses it.
function outline(lines) {
  const ends = lines.map((_, i) => i), parents = [], open = [];
  let last = 0;
  const close = (indent) => {
    while (open.length && open.at(-1).indent >= indent) {
      const { index } = open.pop();
      ends[index] = lines.slice(index + 1, Math.min(last, index + 3) + 1).every((line) => line.isRemark) ? index : last;
    }
  };
  lines.forEach(({ text, isRemark }, index) => {
    const indent = isRemark ? -1 : indentOf(text);
    if (indent >= 0) close(indent);
    parents[index] = open.at(-1)?.index ?? -1;
    if (isRemark) last = index;
    if (indent < 0) return;
    open.push({ index, indent });
    last = index;
  });
  close(0);
  return { ends, parents };
}

class CodeView {
  static CHUNK = 50;

  constructor(element, choose) {
    Object.assign(this, { element, choose, query: "", isLit: () => false });
    this.observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => (entry.isIntersecting ? this.#build(entry.target) : this.#clear(entry.target))),
      { root: element, rootMargin: "1000px" },
    );
    element.addEventListener("click", (event) => this.#click(event));
    element.addEventListener("keydown", (event) => this.#key(event));
    this.show([]);
  }

  show(lines) {
    Object.assign(this, { lines, cursor: -1, related: new Set(), folded: new Set() }, outline(lines));
    this.#lay();
    this.element.scrollTop = 0;
  }

  // The same text with other marks.
  remark(lines) {
    this.lines = lines;
    this.repaint();
  }

  // Folds every block for which `shuts(first, last)` holds, and opens the rest.
  foldWhere(shuts) {
    this.folded = new Set([...this.lines.keys()].filter((i) => this.ends[i] > i && shuts(i, this.ends[i])));
    this.#lay();
  }

  // The first of the lines gets the cursor, and comes into view.
  select(indices) {
    this.cursor = indices[0] ?? -1;
    this.related = new Set(indices);
    let opened = false;
    for (let i = this.parents[this.cursor]; i >= 0; i = this.parents[i]) opened = this.folded.delete(i) || opened;
    if (opened) this.#lay();
    for (const row of this.element.querySelectorAll(".row")) this.#dress(row);
    if (this.cursor < 0) return;
    const chunk = Math.floor(this.shown.indexOf(this.cursor) / CodeView.CHUNK);
    for (const near of [chunk - 1, chunk, chunk + 1]) this.#build(this.element.children[near]);
    const id = `${this.element.id}-${this.cursor}`;
    this.element.setAttribute("aria-activedescendant", id);
    bringIntoView(this.element, byId(id));
  }

  // Brings the first of the lines into view, unless one of them is there. None gets the cursor.
  approach(indices) {
    const pane = this.element.getBoundingClientRect();
    const isSeen = (index) => {
      const row = byId(`${this.element.id}-${index}`)?.getBoundingClientRect();
      return row && row.top >= pane.top && row.bottom <= pane.bottom;
    };
    if (!indices.some(isSeen)) this.select(indices.slice(0, 1));
    this.select([]);
  }

  repaint() {
    for (const chunk of this.element.children)
      if (chunk.firstChild) fill(chunk, chunk.indices.map((index) => this.#row(index)));
  }

  #lay() {
    const top = this.element.scrollTop, chunks = [];
    const old = [...this.element.children].map((chunk) => [chunk.offsetHeight, chunk.firstChild]);
    this.shown = [];
    for (let i = 0; i < this.lines.length; i = this.folded.has(i) ? this.ends[i] + 1 : i + 1) this.shown.push(i);
    this.observer.disconnect();
    for (let at = 0; at < this.shown.length; at += CodeView.CHUNK) {
      const chunk = make("div", { role: "presentation", indices: this.shown.slice(at, at + CodeView.CHUNK) });
      const [height, wasBuilt] = old[chunks.length] ?? [];
      chunk.style.height = height ? `${height}px` : `${chunk.indices.length}lh`;
      if (wasBuilt || !at) this.#build(chunk);
      this.observer.observe(chunk);
      chunks.push(chunk);
    }
    fill(this.element, chunks).scrollTop = top;
  }

  #build(chunk) {
    if (chunk && !chunk.firstChild) fill(chunk, chunk.indices.map((index) => this.#row(index))).style.height = "";
  }

  #clear(chunk) {
    if (!chunk.firstChild || !chunk.offsetHeight) return;
    chunk.style.height = `${chunk.offsetHeight}px`;
    chunk.replaceChildren();
  }

  #row(index) {
    const line = this.lines[index], folds = this.ends[index] > index, folded = this.folded.has(index);
    const inside = folded ? this.lines.slice(index + 1, this.ends[index] + 1) : [];
    const hidden = inside.reduce((style, each) => gravest(style, each.style ?? ""), "");
    const text = make("span.text", {}, paint(line, this.query, this.isLit),
      folded && make(`span.ellipsis.${hidden}`, {}, `${SIGNS[hidden] ?? "…"} ${counted(inside.length, "line")}`));
    text.style.setProperty("--indent", clamp(indentOf(line.text), 0, 48));
    const row = make(`div.row.${line.style ?? ""}`, { id: `${this.element.id}-${index}`, role: "option", index },
      make("span.lineno", {}, String(line.number || "")),
      line.style in SIGNS ? sign(line.style) : make("span", {}),
      make(folds ? "span.toggle" : "span", {}, folds && (folded ? "▸" : "▾")),
      text);
    return this.#dress(row);
  }

  #dress(row) {
    row.ariaSelected = String(row.index === this.cursor);
    row.classList.toggle("related", this.related.has(row.index));
    return row;
  }

  #toggle(index) {
    if (!this.folded.delete(index)) this.folded.add(index);
    this.#lay();
  }

  #click({ target }) {
    const row = target.closest(".row");
    if (row && target.closest(".toggle, .ellipsis")) this.#toggle(row.index);
    else if (row && getSelection().isCollapsed) this.choose(row.index);
  }

  #key(event) {
    const { cursor, shown } = this, folds = this.ends[cursor] > cursor;
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 25, PageUp: -25, End: Infinity, Home: -Infinity }[event.key];
    if (event.altKey || !shown.length) return;
    if (by) this.choose(shown[clamp(shown.indexOf(cursor) + by, 0, shown.length - 1)]);
    else if (event.key === "ArrowRight" && this.folded.has(cursor)) this.#toggle(cursor);
    else if (event.key === "ArrowLeft" && folds && !this.folded.has(cursor)) this.#toggle(cursor);
    else if (event.key === "ArrowLeft" && this.parents[cursor] >= 0) this.choose(this.parents[cursor]);
    else return;
    event.preventDefault();
  }
}
