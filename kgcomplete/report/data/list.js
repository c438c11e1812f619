// The list of items. Only the rows in view exist as elements.

const MARKS = { open: "", accepted: "✓", rejected: "✕" };

function renderRow(item, decisions, terms) {
  const [status, choice] = [getStatus(item, decisions), getChoice(item, decisions)];
  const bar = createElement("span", "chance", formatProbability(item.confidence));
  bar.style.setProperty("--share", `${100 * item.confidence}%`);
  const title = ["remove", "both"].includes(choice) ? CHOICE_LABELS.move[choice] : KIND_TITLES[item.kind];
  const kind = item.isRemoval ? [createElement("b", `kind ${item.kind}`, title)] : [];
  const mark = createElement("span", "mark", MARKS[status]);
  return createElement("div", `row ${status}`, mark, ...kind, renderTriple("span", item, terms), bar);
}

class ItemList {
  items = [];
  cursor = 0;
  #rows = []; // a heading's text, or an index into items
  #rowIndices = [];
  #element = getElement("list");
  #decisions;
  #onMove;

  constructor(decisions, onMove) {
    [this.#decisions, this.#onMove] = [decisions, onMove];
    this.#element.onscroll = () => this.draw();
    addEventListener("resize", () => this.draw());
  }

  get #rowHeight() {
    return parseFloat(getComputedStyle(this.#element).getPropertyValue("--row-height"));
  }

  get selectedItem() {
    return this.items[this.cursor];
  }

  get pageSize() {
    return Math.floor(this.#element.clientHeight / this.#rowHeight);
  }

  setGroups(groups) {
    [this.items, this.#rows, this.#rowIndices] = [[], [], []];
    for (const [heading, items] of groups) {
      if (heading !== null) this.#rows.push(`${heading} (${formatCount(items.length)})`);
      for (const item of items) {
        this.#rowIndices.push(this.#rows.length);
        this.#rows.push(this.items.push(item) - 1);
      }
    }
    this.moveTo(0);
  }

  moveTo(index) {
    this.cursor = Math.max(0, Math.min(index, this.items.length - 1));
    const [list, height, row] = [this.#element, this.#rowHeight, this.#rowIndices[this.cursor] ?? 0];
    getElement("rows").style.height = `${this.#rows.length * height}px`;
    const [highest, lowest] = [(row - 1) * height, (row + 2) * height - list.clientHeight];
    list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), highest);
    this.#onMove();
  }

  focus() {
    this.#element.focus({ preventScroll: true });
  }

  draw() {
    const [height, terms] = [this.#rowHeight, getSearchTerms()];
    const first = Math.max(0, Math.floor(this.#element.scrollTop / height) - 5);
    const nodes = this.#rows.slice(first, first + this.pageSize + 11).map((row, offset) => {
      const node = typeof row === "string" ? createElement("div", "heading", row) : this.#renderItem(row, terms);
      node.style.top = `${(first + offset) * height}px`;
      return node;
    });
    getElement("rows").replaceChildren(...nodes);
    this.#element.setAttribute("aria-activedescendant", `row-${this.cursor}`);
  }

  #renderItem(index, terms) {
    const node = renderRow(this.items[index], this.#decisions, terms);
    const onclick = () => this.moveTo(index);
    return Object.assign(node, { id: `row-${index}`, role: "option", ariaSelected: index === this.cursor, onclick });
  }
}
