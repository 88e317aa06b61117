// What is said of a finding, and of a step from one file to the next.

function sheetTable({ caption, columns, rows }) {
  const cell = ([look, text, title]) =>
    make("td", { className: look, title: look === "absent" ? "" : title }, text);
  return make("table.cells", {},
    make("caption", {}, caption),
    make("tr", {}, make("td.absent", {}), columns.map((column) => make("th", { scope: "col" }, column))),
    rows.map(([heading, ...cells]) => make("tr", {}, make("th", { scope: "row" }, heading), cells.map(cell))));
}

function witnessCells({ title, notes, sheets }) {
  return make("div.witness-cells", {},
    make("h3", {}, make("code", {}, title)),
    make("div.sheets", {}, sheets.map(sheetTable)),
    make("p.remark", {}, notes.join(" ")));
}

const placeName = (fn, { line, origin }) => (origin ? `${fn.sourceName}:${origin}` : `IR line ${line}`);

function describeFinding(finding, rules, goTo) {
  const place = (at, i) => make("li", {},
    make("button.link", { onclick: () => goTo(i) }, placeName(finding.fn, at)), " ",
    make("code", {}, at.code), at.role && ` (${at.role})`,
    at.witness && [" when ", make("code.values", {}, at.witness)]);
  const explanation = (rule) => make("details", {},
    make("summary", {}, `About ${rule}`), rules[rule].map((paragraph) => make("p", {}, paragraph)));
  return [
    make("div.account", {},
      make("h3", {}, pill(finding.style, finding.style), " ", make("code", {}, finding.rules.join(", "))),
      make("p.message", {}, finding.message),
      make("ul", {}, finding.places.map(place)),
      (finding.notes ?? []).map((note) => make("p.note", {}, note)),
      finding.rules.length === 1 && explanation(finding.rules[0])),
    finding.cells && witnessCells(parcel(finding.cells)),
  ];
}

const judgementStyle = ({ verdict }) => (verdict === "unknown" ? "unmatched" : verdict);

function describeJudgement(judgement, goTo) {
  const { verdict, headline, details, line } = judgement;
  return make("div.judgement", {},
    pill(judgementStyle(judgement), verdict), headline.slice(verdict.length + 1), " ",
    line && make("button.link", { onclick: () => goTo(line) }, `IR line ${line}`),
    details.map((detail) => make("code", {}, detail)));
}

function changeCounts(changes) {
  return make("span.counts", { title: changes.summary },
    ["added", "removed", "changed"].map((kind) =>
      changes[kind] && make(`span.${kind}`, {}, SIGNS[kind] + changes[kind])));
}

function describeStep({ from, summary, gone, judgements }) {
  const verdicts = Object.values(Object.groupBy(judgements, (judgement) => judgement.verdict));
  const account = `From ${baseName(from)}: ${summary.toLowerCase()}.${gone.length ? ` Gone: ${gone.join(", ")}.` : ""}`;
  return [
    verdicts.map((group) =>
      pill(judgementStyle(group[0]), `${judgements.length > 1 ? `${group.length} ` : ""}${group[0].verdict}`)),
    make("span.remark.label", { title: account }, account),
  ];
}
