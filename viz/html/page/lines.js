// From the report's data to the lines of the three panes of code.

// The report counts bytes from 1.
function offsetOf(text, column) {
  if (column < 2 || !/[^\0-\x7f]/.test(text)) return Math.max(0, column - 1);
  return new TextDecoder().decode(new TextEncoder().encode(text).subarray(0, column - 1)).length;
}

// A store's span is its whole statement, but the access is only its target.
function endOfAccess(text, from, to) {
  for (let at = from, depth = 0; at < to; at++) {
    depth += (text[at] === "[") - (text[at] === "]");
    if (!depth && text[at] === "]") return at + 1;
  }
  return to;
}

function raiseLine(line, style) {
  if (gravity(style) > gravity("")) line.style = gravest(line.style ?? "", style);
}

function markSource(line, span, isAccess, column, end) {
  raiseLine(line, span.style);
  if (!column) return;
  const from = offsetOf(line.text, column);
  let to = end ? offsetOf(line.text, end) : line.text.length;
  if (isAccess) to = endOfAccess(line.text, from, to);
  const same = line.spans.find((other) => other.from === from && other.to === to);
  if (!same) line.spans.push({ ...span, from, to, findings: [...span.findings] });
  else if (gravity(span.style) > gravity(same.style)) Object.assign(same, { style: span.style, title: span.title });
  same?.findings.push(...span.findings);
}

function findingsByPlace(fn) {
  const found = new Map();
  for (const finding of fn.findings) {
    for (const { line, column } of finding.places) {
      const key = `${line - fn.firstLine}:${column}`;
      if (!found.has(key)) found.set(key, []);
      found.get(key).push(finding);
    }
  }
  return found;
}

const originOf = (node) => node[5];

// Each line's `links` are the lines of the other pane that it came from, or became.
function linesOf(fn) {
  const lineOf = (first) => (text, i) => ({ text, number: first + i, spans: [], links: new Set(), findings: [] });
  const code = parcel(fn.code), placed = findingsByPlace(fn);
  const ir = code.lines.map(lineOf(fn.firstLine));
  const source = fn.source ? parcel(fn.source).map(lineOf(1)) : [];
  let sourceProves = true;
  for (const [at, column, end, style, isAccess, origin, originColumn, originEnd] of code.nodes) {
    const line = ir[at], findings = (gravity(style) > gravity("") && placed.get(`${at}:${column}`)) || [];
    const title = findings.map((finding) => `${finding.name}: ${finding.message}`).join("\n") || style;
    const span = { from: offsetOf(line.text, column), to: offsetOf(line.text, end), style, title, findings };
    const isMarked = isAccess || style;
    if (isMarked) line.spans.push(span);
    line.findings.push(...findings);
    raiseLine(line, style);
    // An unproved access that has no place in the source could be any of those there.
    sourceProves &&= Boolean(!isAccess || style === "proved" || originColumn);
    if (origin === undefined) continue;
    line.links.add(origin);
    source[origin].links.add(at);
    if (isMarked) markSource(source[origin], span, isAccess, originColumn, originEnd);
  }
  if (!sourceProves) for (const line of source) line.spans = line.spans.filter((span) => span.style !== "proved");
  return { ir, source };
}

// The part of `text` that `other` lacks, widened to whole words.
function differingPart(text, start, other, otherStart) {
  const a = text.slice(start), b = other.slice(otherStart), most = Math.min(a.length, b.length);
  let head = 0, tail = 0;
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  while (head && /\w/.test(a[head - 1]) && /\w/.test(a[head] + b[head])) head--;
  return [{ from: start + head, to: text.length - tail, style: "edit" }];
}

// `target` is the line of the IR that a line stands for.
function changesOf(fn) {
  return parcel(fn.changes.lines).flatMap((change) => {
    const margin = "  ".repeat(change.depth), target = change.line ? change.line - fn.firstLine : -1;
    const line = { text: margin + change.text, number: change.line, style: change.change, target };
    const rows = [line];
    if (change.was) {
      const earlier = { text: margin + change.was, style: "was", target, isRemark: true }, word = "  was ";
      if (change.was.startsWith(word)) {
        line.spans = differingPart(line.text, margin.length, earlier.text, margin.length + word.length);
        earlier.spans = differingPart(earlier.text, margin.length + word.length, line.text, margin.length);
      }
      rows.push(earlier);
    }
    if (change.parted) rows.push({ text: `${margin}  ${change.parted}`, style: change.parting, target, isRemark: true });
    return rows;
  });
}
