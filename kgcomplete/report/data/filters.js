// Which items the list shows, in which order and under which headings.

const FILTER_IDS = ["search", "kind", "relation", "entity", "status", "group"];
const getFilters = () => Object.fromEntries(FILTER_IDS.map((id) => [id, getElement(id).value]));
const getSearchTerms = () => foldText(getElement("search").value).split(/\s+/).filter(Boolean);
const DESCRIPTION_MATCH = 2;

/** Return 0 if one name has the whole query, 1 if the names have its terms, 2 if descriptions do. */
function rankMatch(item, terms) {
  const parts = [item.relation, ...listEntities(item)];
  const hasLabel = (term) => parts.some((part) => part.labelText.includes(term));
  const hasText = (term) => hasLabel(term) || parts.some((part) => part.descriptionText.includes(term));
  if (hasLabel(terms.join(" "))) return 0;
  if (terms.every(hasLabel)) return 1;
  return terms.every(hasText) ? DESCRIPTION_MATCH : null;
}

/** Return the items that pass the filters, as [heading or null, items] pairs. */
function selectGroups(decisions) {
  const [{ kind, relation, entity, status, group }, terms] = [getFilters(), getSearchTerms()];
  const listItems = { earlier: listEarlierItems, conflicts: listConflictItems }[status];
  const items = (listItems?.(decisions) ?? pageItems).filter(
    (item) =>
      (!kind || item.isRemoval === (kind === "errors")) &&
      (!relation || item.relation.cell === relation) &&
      (!entity || listEntities(item).some(({ cell }) => cell === entity)) &&
      (listItems || ["", getStatus(item, decisions)].includes(status)),
  );
  const ranks = new Map(items.map((item) => [item, rankMatch(item, terms)]));
  const matches = items.filter((item) => ranks.get(item) !== null);
  matches.sort((a, b) => ranks.get(a) - ranks.get(b));
  if (group) return [...Map.groupBy(matches, (item) => item[group])].map(([term, own]) => [term.name, own]);
  if (!terms.length) return [[null, matches]];
  const getHeading = (item) => (ranks.get(item) === DESCRIPTION_MATCH ? "In a description" : "In a name or id");
  return [...Map.groupBy(matches, getHeading)];
}

/** Add the terms that a dropdown lacks, with the number of their rows on this page. */
function addOptions(id, items, listTerms, compare) {
  const select = getElement(id);
  const existing = new Set(Array.from(select.options, (option) => option.value));
  const counts = new Map();
  for (const item of items) {
    for (const term of listTerms(item)) counts.set(term, (counts.get(term) ?? 0) + (item.chains ? 1 : 0));
  }
  const options = document.createDocumentFragment();
  for (const [term, count] of [...counts].sort(compare)) {
    const text = count ? `${term.name} (${formatCount(count)})` : term.name;
    if (!existing.has(term.cell)) options.append(new Option(text, term.cell));
  }
  select.append(options);
}

function addFilterOptions(items) {
  const collator = new Intl.Collator();
  addOptions("relation", items, (item) => [item.relation], (a, b) => b[1] - a[1]);
  addOptions("entity", items, listEntities, ([a], [b]) => collator.compare(a.name, b.name));
}
