// A picture from Graphviz, in which a statement's rows link to "#LINE".

class PictureView {
  constructor(element, choose) {
    Object.assign(this, { element, rows: [] });
    element.addEventListener("click", ({ target }) => {
      const line = target.closest("[data-line]")?.dataset.line;
      if (line) choose(Number(line));
    });
  }

  show(number) {
    const { svg, error } = parcel(number);
    this.rows = [];
    this.svg = svg && new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    fill(this.element, this.svg || make("p.remark", {}, `Graphviz failed: ${error}`));
    if (!svg) return;
    // Graphviz's titles are its own names for the nodes.
    this.svg.querySelectorAll("title").forEach((title) => title.remove());
    for (const link of this.svg.querySelectorAll("a")) this.#adopt(link);
    this.fit(0.75);
    this.element.scrollTo(0, 0);
  }

  #adopt(link) {
    const line = link.getAttribute("xlink:href")?.match(/^#(\d+)$/)?.[1];
    link.removeAttribute("xlink:href");
    if (!line) return;
    link.removeAttribute("xlink:title");
    link.dataset.line = line;
    this.rows.push(link);
  }

  // As wide as the pane, but no larger than it was drawn.
  fit(least = 0) {
    this.scale = 1;
    if (this.svg) this.zoom(clamp((this.element.clientWidth - 24) / this.svg.viewBox.baseVal.width, least, 4 / 3));
  }

  zoom(factor) {
    this.scale = clamp(this.scale * factor, 0.1, 4);
    this.svg?.style.setProperty("width", `${this.svg.viewBox.baseVal.width * this.scale}px`);
  }

  select(lines) {
    this.element.querySelectorAll(".frame").forEach((frame) => frame.remove());
    const continues = (row, above) => row.dataset.line === above?.dataset.line && row.closest(".node") === above.closest(".node");
    const chosen = this.rows.filter((row, i) => lines.includes(Number(row.dataset.line)) && !continues(row, this.rows[i - 1]));
    for (const [row, box] of chosen.map((row) => [row, row.getBBox()])) {
      const frame = document.createElementNS(row.namespaceURI, "rect");
      for (const key of ["x", "y", "width", "height"]) frame.setAttribute(key, box[key]);
      frame.classList.add("frame");
      row.append(frame);
    }
    const first = chosen.find((row) => Number(row.dataset.line) === lines[0]);
    first?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
