// The page's actions, and the keys and controls that start them.

// A touch screen may report each tap of a double tap as a first click.
const DOUBLE_TAP = { milliseconds: 350, pixels: 20 };

const decisions = new Decisions(content, () => draw());
const list = new ItemList(decisions, () => {
  getElement("detail").scrollTop = 0;
  draw();
});
const undoStack = [];

function draw() {
  const item = list.selectedItem;
  const labels = { ...CHOICE_LABELS[item?.kind], ...(item && { clear: "Undecided" }) };
  for (const choice of Object.keys(CHOICES)) {
    const button = getElement(choice);
    button.hidden = !(choice in labels);
    button.firstElementChild.textContent = labels[choice];
    button.ariaPressed = Boolean(item) && getChoice(item, decisions) === choice;
  }
  getElement("undo").disabled = !undoStack.length;
  getElement("detail").replaceChildren(
    ...(item
      ? renderDetail(item, decisions, getSearchTerms(), filterByEntity)
      : [createElement("p", "faint", "Nothing to show.")]),
  );
  drawSummary(decisions, list.items.length);
  list.draw();
}

// A row stays in the list when it is decided, so that the list does not shift under the reader.
function applyFilters() {
  const { search, ...others } = getFilters();
  const count = Object.values(others).filter(Boolean).length;
  getElement("toggle-filters").textContent = count ? `Filters (${count})` : "Filters";
  list.setGroups(selectGroups(decisions));
}

/** Set the given filters and reset the others, apart from the grouping. */
function setFilters(values) {
  for (const id of FILTER_IDS) if (id !== "group") getElement(id).value = values[id] ?? "";
  applyFilters();
  list.focus();
}

function filterByEntity({ cell }) {
  addFilterOptions(list.items); // another tab may have decided a triple since the page loaded
  setFilters({ entity: cell, status: getFilters().status });
}

function decide(choice) {
  const item = list.selectedItem;
  if (getElement(choice).hidden) return;
  const changes = listChanges(item, choice, decisions);
  const restore = (key) => ({ label: null, replacementKey: undefined, ...decisions.getRecord(key) });
  undoStack.push({ item, changes: changes.map(([key]) => [key, restore(key)]) });
  for (const [key, fields] of changes) decisions.set(key, fields);
  list.moveTo(list.cursor + (choice === "clear" ? 0 : 1));
}

function undoDecision() {
  if (!undoStack.length) return;
  const { item, changes } = undoStack.pop();
  for (const [key, fields] of changes) decisions.set(key, fields);
  const findIndex = () => list.items.findIndex(({ key }) => key === item.key);
  // The row that changed must come into view.
  if (findIndex() < 0) setFilters({ status: itemsByKey.has(item.key) ? "" : "earlier" });
  list.moveTo(findIndex());
}

function exportDecisions() {
  if (getElement("export").disabled) return;
  const text = formatCSV(decisions.list().map(([key, record]) => [key, completeRecord(key, record)]));
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.csv" }).click();
  decisions.markExported();
}

const MOVES = {
  arrowdown: () => list.cursor + 1,
  j: () => list.cursor + 1,
  arrowup: () => list.cursor - 1,
  k: () => list.cursor - 1,
  pagedown: () => list.cursor + list.pageSize,
  pageup: () => list.cursor - list.pageSize,
  home: () => 0,
  end: () => list.items.length,
};
const BUTTON_ACTIONS = {
  ...Object.fromEntries(Object.keys(CHOICES).map((choice) => [choice, () => decide(choice)])),
  undo: undoDecision,
  export: exportDecisions,
};
const KEY_ACTIONS = { "/": () => getElement("search").focus() };
let lastClick;

/** The second click of a double click would decide the next row, unread. */
function isSecondClick(click) {
  const first = lastClick;
  lastClick = click;
  const isSoon = click.timeStamp - first?.timeStamp < DOUBLE_TAP.milliseconds;
  return click.detail > 1 || (isSoon && Math.hypot(click.x - first.x, click.y - first.y) < DOUBLE_TAP.pixels);
}

for (const [id, action] of Object.entries(BUTTON_ACTIONS)) {
  KEY_ACTIONS[getElement(id).getAttribute("aria-keyshortcuts")] = action;
  getElement(id).onclick = (click) => {
    const isFromKeyboard = click.detail === 0;
    if (isFromKeyboard || !isSecondClick(click)) action();
    if (!isFromKeyboard) list.focus();
  };
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || getElement("quality").open) return;
  const [key, target] = [event.key.toLowerCase(), event.target];
  if (target.matches("button") && ["enter", " "].includes(key)) {
    if (!event.repeat) return; // a key that is held down must not decide rows unseen
  } else if (target.matches("input, select")) {
    // Every other key types or chooses an option.
    if (["arrowdown", "arrowup"].includes(key) && target.matches("select")) list.moveTo(MOVES[key]());
    else if (!["enter", "escape", "arrowdown"].includes(key)) return;
    list.focus();
  } else if (Object.hasOwn(MOVES, key)) {
    list.focus();
    list.moveTo(MOVES[key]());
  } else if (Object.hasOwn(KEY_ACTIONS, key)) {
    list.focus();
    if (!event.repeat) KEY_ACTIONS[key]();
  } else {
    return;
  }
  event.preventDefault();
}

for (const id of FILTER_IDS) {
  const control = getElement(id);
  control[id === "search" ? "oninput" : "onchange"] = () => {
    applyFilters();
    // Typing changes a dropdown at each letter, so only a pointer's choice hands the keys back.
    if (control.dataset.input === "pointer") list.focus();
  };
  if (id === "search") continue;
  control.onpointerdown = () => (control.dataset.input = "pointer");
  control.onkeydown = () => (control.dataset.input = "keyboard");
}
getElement("toggle-filters").onclick = ({ target }) => {
  target.ariaExpanded = getElement("filters").classList.toggle("expanded");
};
getElement("show-conflicts").onclick = () => setFilters({ status: "conflicts" });
getElement("show-quality").onclick = () => getElement("quality").showModal();
getElement("kind").hidden = !pageItems.some((item) => item.isRemoval);
addEventListener("keydown", handleKey);

drawQuality();
addFilterOptions([...pageItems, ...listEarlierItems(decisions)]);
// After Back or a reload, a browser restores the controls' values just before this event.
addEventListener("pageshow", () => {
  applyFilters();
  list.moveTo(list.items.findIndex((item) => getStatus(item, decisions) === "open"));
  list.focus();
});
