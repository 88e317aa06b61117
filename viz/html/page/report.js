// What is shown, and how the lists, panes and keys change it.

const SEVERITIES = ["error", "warning", "unknown"];
const TABS = { source: "Source", changes: "Changes", nest: "Nest", dataflow: "Dataflow", timeline: "Timeline" };

function readIndex() {
  const index = JSON.parse([...document.scripts].at(-1).textContent);
  for (const file of index.files) {
    for (const fn of file.functions) {
      fn.file = file;
      for (const finding of fn.findings) {
        finding.fn = fn;
        finding.name = finding.rules.length > 1 ? counted(finding.rules.length, "rule") : finding.rules[0];
      }
    }
    file.findings = file.functions.flatMap((fn) => fn.findings);
    // A function with no access, such as a host's, has no style.
    const styles = file.functions.map((fn) => fn.style).filter(Boolean);
    file.style = file.error ? "error" : styles.reduce(gravest, styles[0] ?? "");
  }
  return index;
}

class Report {
  lines = { ir: [], source: [] };
  chosen = []; // lines of the IR, from 0
  hits = [];
  severities = new Set(SEVERITIES);

  constructor() {
    Object.assign(this, readIndex());
    this.findings = this.files.flatMap((file) => file.findings).sort((a, b) => gravity(b.style) - gravity(a.style));
    this.hasSteps = this.files.some((file) => file.step);
    this.wantedTab = this.hasSteps ? "changes" : "source";
    this.#makePanes();
    this.#makeLists();
    this.#showTotals();
    this.#wireButtons();
    this.#wireDivider();
    this.#wireKeys();
    document.title = visible(`${baseName(this.files[0].path)}${this.files.length > 1 ? ", …" : ""} · tirviz`);
    addEventListener("hashchange", () => this.#followAddress());
    if (!this.#followAddress()) this.#start();
  }

  #makePanes() {
    this.ir = new CodeView(byId("ir"), (line) => this.pick([line]));
    this.source = new CodeView(byId("source"), (line) => this.#pickInSource(line));
    this.changes = new CodeView(byId("changes"), (line) => {
      const { target } = this.changes.lines[line];
      this.pick(target < 0 ? [] : [target], this.changes, line);
    });
    this.picture = new PictureView(byId("picture"), (line) => this.pick([line], this.picture));
    this.ir.isLit = this.source.isLit = (span) => span.findings.includes(this.finding);
  }

  #makeLists() {
    const label = (text) => make("span.label", { title: text }, text);
    const where = ({ fn, places }) =>
      [this.files.length > 1 && baseName(fn.file.path), fn.name, placeName(fn, places[0])].filter(Boolean).join(" · ");
    this.findingList = new Chooser(byId("findings"), (finding) => [
      sign(finding.style),
      make("div", {}, make("b", {}, finding.name), make("p", {}, finding.message), make("small", {}, where(finding))),
    ], (finding) => this.openFinding(finding));
    this.fileList = new Chooser(byId("files"), (file) => [
      sign(file.style), Object.assign(label(baseName(file.path)), { title: file.path }),
      file.step && changeCounts(file.step), file.step?.judgements[0] && sign(judgementStyle(file.step.judgements[0])),
    ], (file) => this.openFile(file));
    this.functionList = new Chooser(byId("functions"), (fn) => [
      sign(fn.style ?? ""), label(fn.name), fn.changes && changeCounts(fn.changes),
    ], (fn) => this.openFunction(fn));
    this.findingList.show(this.findings);
    this.fileList.show(this.files);
    fill(byId("files-title"), this.hasSteps ? "Passes" : "Files");
    byId("files-section").hidden = byId("earlier").hidden = byId("later").hidden = this.files.length < 2;
  }

  #showTotals() {
    const functions = this.files.flatMap((file) => file.functions);
    const unread = this.files.filter((file) => file.error).length;
    const [differing, unproved] = ["differs", "unknown"].map((verdict) =>
      this.files.filter((file) => file.step?.judgements[0]?.verdict === verdict).length);
    const counts = SEVERITIES.map((style) => [style, this.findings.filter((finding) => finding.style === style).length])
      .filter(([, count]) => count);
    const isChecked = functions.some((fn) => fn.summary);
    fill(byId("totals"),
      counts.map(([style, count]) => pill(style, counted(count, style))),
      differing && pill("differs", `${counted(differing, "step")} with another result`),
      unproved && pill("unmatched", `${counted(unproved, "step")} not proved equal`),
      unread && pill("error", `${counted(unread, "file")} not read`),
      isChecked && !counts.length && !unread && pill("proved", "no fault"),
      make("span.remark", {}, `${counted(functions.length, "function")} in ${counted(this.files.length, "file")}`,
        !isChecked && ", not checked"));
    byId("findings-section").hidden = !counts.length;
    fill(byId("filters"), counts.length > 1 && counts.map(([style, count]) => make(`button.pill.${style}`,
      { ariaPressed: "true", title: `Show ${style}s`, onclick: (event) => this.#filter(style, event.currentTarget) },
      `${SIGNS[style]} ${count}`)));
  }

  #filter(style, button) {
    if (!this.severities.delete(style)) this.severities.add(style);
    button.ariaPressed = String(this.severities.has(style));
    this.findingList.show(this.findings.filter((finding) => this.severities.has(finding.style)));
  }

  // At the first thing that is wrong.
  #start() {
    const fault = this.findings.find((finding) => finding.style !== "unknown");
    const isBad = (file) => file.step?.judgements[0]?.verdict === "differs" || file === fault?.fn.file;
    const file = this.files.find(isBad) ?? this.files.find((each) => each.step) ?? this.files[0];
    if (file === fault?.fn.file) this.openFinding(fault);
    else this.openFile(file);
  }

  // The address is #FILE/FUNCTION/LINE, the first two by position.
  #followAddress() {
    const [file, position, line] = location.hash.slice(1).split("/").map(Number);
    const fn = this.files[file]?.functions[position];
    if (!fn) return false;
    this.openFunction(fn);
    if (this.lines.ir[line - fn.firstLine]) this.pick([line - fn.firstLine]);
    return true;
  }

  #noteAddress() {
    const { fn, chosen } = this, line = chosen.length ? `/${fn.firstLine + chosen[0]}` : "";
    clearTimeout(this.addressTimer); // browsers limit how often it may change
    this.addressTimer = setTimeout(() =>
      history.replaceState(null, "", `#${this.files.indexOf(fn.file)}/${fn.file.functions.indexOf(fn)}${line}`), 200);
  }

  // A step keeps the function in view, unless its results part in another.
  openFile(file) {
    const named = (name) => file.functions.find((fn) => fn.name === name);
    const worst = file.step?.judgements[0];
    const fn = (worst?.verdict === "differs" && (functionAt(file, worst.line) ?? named(worst.function))) ||
      named(this.fn?.name) || file.functions.find((each) => each.changes?.lines) || file.functions[0];
    if (fn) this.openFunction(fn);
    else this.#enter(file);
  }

  #enter(file) {
    if (file === this.file) return;
    this.file = file;
    this.fn = null;
    this.fileList.mark(file);
    this.functionList.show(file.functions);
    const position = this.files.indexOf(file);
    byId("earlier").disabled = !position;
    byId("later").disabled = position === this.files.length - 1;
    byId("panes").hidden = Boolean(file.error);
    fill(byId("step"), make("b", { title: file.path }, baseName(file.path)), file.step && describeStep(file.step), file.error && pill("error", file.error));
    this.#showFinding(null);
    this.#gatherHits();
  }

  openFunction(fn) {
    this.#enter(fn.file);
    if (fn === this.fn) return;
    const keepsSource = fn.source && fn.source === this.fn?.source;
    Object.assign(this, { fn, lines: linesOf(fn), chosen: [] });
    this.functionList.mark(fn);
    this.#showFinding(null);
    fill(byId("function"), make("span.remark", {}, fn.role), make("code", {}, fn.name), fn.style && pill(fn.style, fn.summary));
    fill(byId("premises"),
      fn.prepared && make("p.remark", {}, "Listed as it is checked, with its arguments unpacked and its buffers placed."),
      fn.assumes?.length && make("details", {}, make("summary", {}, `The proofs make ${counted(fn.assumes.length, "assumption")}`),
        fn.assumes.map((assumption) => make("code", {}, assumption))));
    this.ir.show(this.lines.ir);
    if (keepsSource) this.source.remark(this.lines.source);
    else this.source.show(this.lines.source);
    this.#showChanges();
    this.#showTab();
    this.#noteAddress();
  }

  #showChanges() {
    const lines = this.fn.changes?.lines ? changesOf(this.fn) : [];
    this.changes.show(lines);
    if (lines.length > 40)
      this.changes.foldWhere((first, last) => last - first > 3 && !lines.slice(first + 1, last + 1).some((line) => line.style));
  }

  // The tab that the reader last chose, where the function has it.
  #showTab() {
    const { fn } = this, parcelOf = { source: fn.source, changes: fn.changes, ...fn.pictures };
    const names = (this.tabs = Object.keys(TABS).filter((name) => parcelOf[name]));
    const tab = (this.tab = names.includes(this.wantedTab) ? this.wantedTab : names[0]);
    const hadFocus = byId("tabs").contains(document.activeElement), isPicture = Boolean(fn.pictures?.[tab]);
    fill(byId("tabs"), names.map((name, i) => make("button",
      { role: "tab", ariaSelected: String(name === tab), title: `Key ${i + 1}`, onclick: () => this.chooseTab(name) },
      name === "source" ? fn.sourceName : TABS[name])));
    if (hadFocus) byId("tabs").children[names.indexOf(tab)].focus();
    byId("side").hidden = byId("divider").hidden = !tab;
    byId("source").hidden = tab !== "source";
    byId("changes").hidden = tab !== "changes";
    byId("picture").hidden = byId("zoom").hidden = !isPicture;
    fill(byId("remarks"), tab === "changes" && this.#stepRemarks());
    if (isPicture) this.picture.show(parcelOf[tab]);
    this.#showChosenBeside();
  }

  #stepRemarks() {
    const { fn, file } = this, { judgements } = file.step;
    const own = judgements.filter((each) => [fn.name, null].includes(each.function) || functionAt(file, each.line) === fn);
    const goTo = (line) => {
      this.openFunction(functionAt(file, line));
      this.pick([line - this.fn.firstLine]);
    };
    return [
      (judgements.length === 1 ? judgements : own).map((judgement) => describeJudgement(judgement, goTo)),
      make("p.remark", {}, `${fn.changes.summary} in ${fn.name}. Renaming is no change.`,
        fn.changes.cut && " Its end is left out: it is too long."),
    ];
  }

  chooseTab(name) {
    if (!name) return;
    this.wantedTab = name;
    this.#showTab();
  }

  // With nothing chosen, each pane goes to where its interest starts.
  #showChosenBeside() {
    const { chosen, lines } = this;
    const where = (view, holds) => [...view.lines.keys()].filter((i) => holds(view.lines[i]));
    if (this.tab === "source" && chosen.length) {
      this.source.select(chosen.flatMap((line) => [...lines.ir[line].links].reverse()));
    } else if (this.tab === "source") {
      this.source.approach(where(this.source, (line) => line.links.size));
    } else if (this.tab === "changes" && chosen.length) {
      this.changes.select(where(this.changes, (line) => line.target === chosen[0]));
    } else if (this.tab === "changes") {
      const parted = where(this.changes, (line) => ["differs", "unmatched"].includes(line.style));
      this.changes.approach(parted.length ? parted : where(this.changes, (line) => line.style));
    } else if (this.tab) {
      this.picture.select(chosen);
    }
  }

  // Chooses lines of the IR, from a line of another pane if that is given, and opens their finding.
  pick(chosen, from, line) {
    const findings = chosen.flatMap((each) => this.lines.ir[each].findings);
    if (findings.length && !findings.includes(this.finding)) this.#showFinding(findings[0]);
    this.chosen = chosen;
    this.ir.select(chosen);
    if (line === undefined) this.#showChosenBeside();
    else from.select([line]);
    this.#noteAddress();
  }

  // The line may be another function's.
  #pickInSource(line) {
    const comesFromIt = (fn) => fn.source === this.fn.source && parcel(fn.code).nodes.some((node) => originOf(node) === line);
    const owner = [this.fn, ...this.file.functions].find(comesFromIt);
    if (owner) this.openFunction(owner);
    this.pick([...this.lines.source[line].links], this.source, line);
  }

  openFinding(finding, place = 0) {
    this.openFunction(finding.fn);
    this.#showFinding(finding);
    const lines = finding.places.map(({ line }) => line - finding.fn.firstLine).filter((line) => this.lines.ir[line]);
    this.pick(place ? lines.reverse() : lines);
  }

  #showFinding(finding) {
    if (finding === this.finding) return;
    this.finding = finding;
    const detail = byId("detail");
    detail.hidden = !finding;
    if (finding) this.findingList.mark(finding);
    fill(detail, finding && [
      ...describeFinding(finding, this.rules, (place) => this.openFinding(finding, place)),
      make("button.close", { ariaLabel: "Close", title: "Close (Esc)", onclick: () => this.#showFinding(null) }, "×"),
    ]);
    detail.querySelector(".witness")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.ir.repaint();
    this.source.repaint();
  }

  // The lines of the file's IR that hold the query, and then those of its sources.
  #gatherHits() {
    const query = byId("search").value.toLowerCase(), { functions } = this.file;
    const search = (lines, fn, inSource) =>
      lines.flatMap((text, line) => (text.toLowerCase().includes(query) ? [{ fn, line, inSource }] : []));
    const readers = [...new Map(functions.filter((fn) => fn.source).reverse().map((fn) => [fn.source, fn])).values()];
    this.hits = !query ? [] : [
      ...functions.flatMap((fn) => search(parcel(fn.code).lines, fn, false)),
      ...readers.flatMap((fn) => search(parcel(fn.source), fn, true)),
    ];
    this.hit = -1;
    fill(byId("hits"), query && counted(this.hits.length, "line"));
    for (const view of [this.ir, this.source, this.changes]) Object.assign(view, { query }).repaint();
  }

  #moveToHit(by) {
    const { hits } = this;
    if (!hits.length) return;
    const here = Math.max(0, hits.findIndex((hit) => hit.fn === this.fn));
    this.hit = this.hit < 0 ? here : (this.hit + by + hits.length) % hits.length;
    const { fn, line, inSource } = hits[this.hit];
    fill(byId("hits"), `${this.hit + 1} of ${hits.length}`);
    if (!inSource || fn.source !== this.fn.source) this.openFunction(fn);
    if (inSource) this.chooseTab("source");
    (inSource ? this.source : this.ir).choose(line);
  }

  #wireButtons() {
    const actions = {
      earlier: () => this.fileList.move(-1),
      later: () => this.fileList.move(1),
      fold: () => this.ir.foldWhere((first) => this.ir.parents[first] >= 0),
      unfold: () => this.ir.foldWhere(() => false),
      "zoom-in": () => this.picture.zoom(1.25),
      "zoom-out": () => this.picture.zoom(0.8),
      "zoom-fit": () => this.picture.fit(),
      "show-help": () => byId("help").showModal(),
      theme: () => document.documentElement.classList.toggle("dark"),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    byId("search").addEventListener("input", () => {
      this.#gatherHits();
      this.#moveToHit(1);
    });
    byId("search").addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#moveToHit(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      event.preventDefault(); // the browser would empty the field
      byId("ir").focus();
    });
  }

  #wireDivider() {
    const divider = byId("divider");
    const place = (percent) => {
      divider.ariaValueNow = Math.round(clamp(percent, 10, 90));
      byId("side").style.flexBasis = `${divider.ariaValueNow}%`;
    };
    divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
    divider.onpointermove = (event) => {
      const { left, width } = byId("panes").getBoundingClientRect();
      if (divider.hasPointerCapture(event.pointerId)) place((100 * (event.clientX - left)) / width);
    };
    divider.onkeydown = ({ key }) => place(Number(divider.ariaValueNow) + ({ ArrowLeft: -5, ArrowRight: 5 }[key] ?? 0));
  }

  #wireKeys() {
    const actions = {
      n: () => this.findingList.move(1),
      p: () => this.findingList.move(-1),
      "]": () => this.fileList.move(1),
      "[": () => this.fileList.move(-1),
      ".": () => this.functionList.move(1),
      ",": () => this.functionList.move(-1),
      "/": () => byId("search").select(),
      t: () => byId("theme").click(),
      "?": () => byId("show-help").click(),
      Escape: () => this.#showFinding(null),
    };
    Object.keys(TABS).forEach((_, i) => (actions[i + 1] = () => this.fn && this.chooseTab(this.tabs[i])));
    addEventListener("keydown", (event) => {
      // Some keyboards need AltGr for a bracket.
      const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
      if (isChord || !actions[event.key] || event.target === byId("search") || byId("help").open) return;
      event.preventDefault();
      actions[event.key]();
    });
  }
}

const functionAt = (file, line) => file.functions.findLast((fn) => fn.firstLine <= line);

const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.onchange = () => document.documentElement.classList.toggle("dark", darkness.matches);
darkness.onchange();
addEventListener("DOMContentLoaded", () => new Report());
