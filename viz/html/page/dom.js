// Building the page. Text from the report only ever becomes a text node or an attribute's value.

const byId = (id) => document.getElementById(id);

const SIGNS = {
  error: "✗", warning: "!", unknown: "?", proved: "✓", equal: "=", differs: "≠", unmatched: "≟",
  added: "+", removed: "−", changed: "~",
};

// From the mildest. No claim outranks a proof: one place in the source may be many accesses.
const GRAVITY = ["proved", "", "unknown", "warning", "error"];
const gravity = (style) => GRAVITY.indexOf(style);
const gravest = (a, b) => (gravity(b) > gravity(a) ? b : a);

// Control characters, and those that reorder text, show as one sign each.
const visible = (text) =>
  text.replace(/[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, "\ufffd");

// make("td.raced", {title}, "text", child). Children that are null, false or "" are left out.
function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}

function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity))
    if (child) fragment.append(typeof child === "string" ? visible(child) : child);
  element.replaceChildren(fragment);
  return element;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const sign = (style) => make(`span.sign.${style}`, { title: style }, SIGNS[style]);
const pill = (style, text) => make(`span.pill.${style}`, {}, `${SIGNS[style]} ${text}`);
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const parcels = new Map();

function parcel(number) {
  if (!parcels.has(number)) parcels.set(number, JSON.parse(byId(`parcel${number}`).textContent));
  return parcels.get(number);
}

// Scrolls one pane, and only if the element is out of sight.
function bringIntoView(pane, element) {
  const outer = pane.getBoundingClientRect(), inner = element.getBoundingClientRect();
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  const above = inner.top - outer.top, below = inner.bottom - outer.bottom;
  const step = above < 0 ? above : Math.min(above, below);
  pane.scrollTop += Math.abs(step) < 3 * inner.height ? step : above - outer.height / 3;
}

// A list to choose from. It is one stop for Tab, and builds its rows as they scroll into view.
class Chooser {
  static BATCH = 200;

  constructor(element, describe, choose) {
    Object.assign(this, { element, describe, choose, items: [] });
    element.tabIndex = 0;
    element.addEventListener("scroll", () => {
      if (element.scrollTop + 2 * element.clientHeight > element.scrollHeight)
        this.#build(element.children.length);
    });
    element.addEventListener("keydown", (event) => {
      const by = { ArrowDown: 1, ArrowUp: -1, End: Infinity, Home: -Infinity }[event.key];
      if (!by) return;
      event.preventDefault();
      this.move(by);
    });
  }

  show(items) {
    this.items = items;
    this.element.replaceChildren();
    this.#build(0);
    this.mark(this.current);
  }

  #build(beyond) {
    const end = Math.min(this.items.length, beyond + Chooser.BATCH);
    for (let i = this.element.children.length; i < end; i++) {
      const item = this.items[i];
      const row = { id: `${this.element.id}-${i}`, role: "option", onclick: () => this.choose(item) };
      this.element.append(make("div.item", row, this.describe(item)));
    }
  }

  mark(item) {
    this.current = item;
    this.element.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const position = this.items.indexOf(item);
    if (position < 0) return;
    this.#build(position);
    const row = this.element.children[position];
    row.ariaSelected = "true";
    this.element.setAttribute("aria-activedescendant", row.id);
    bringIntoView(this.element, row);
  }

  move(by) {
    if (this.items.length)
      this.choose(this.items[clamp(this.items.indexOf(this.current) + by, 0, this.items.length - 1)]);
  }
}
